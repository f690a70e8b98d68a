/* The assets that files name, to catch one that is spelled in two ways. */
#pragma once

#include "daemon/formats/table_options.h"

/* An empty set. It maps each name in lower case to its first spelling, and owns both. */
GHashTable *asset_names_new(void);

/* Fails if the set has the name in another letter case, unless the options allow that. */
gboolean asset_names_add(GHashTable *names, const char *name, const struct table_options *options,
                         GError **error);
