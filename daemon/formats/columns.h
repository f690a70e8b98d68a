/* Plain columns of numbers, by header, from a table that has no asset or clock. Of the options,
 * only TABLE_OPTIONS_TEXT matter. */
#pragma once

#include "daemon/formats/table_options.h"

/* The headers as written, less surrounding spaces. Free them with g_strfreev. */
char **columns_read_header(const char *path, const struct table_options *options, GError **error);

/* Appends the named columns to `values`, an array of float [rows, names], with NAN for an empty
 * cell or a word. A name matches a header in any letter case, with or without its "[unit]". `names`
 * ends with NULL. */
gboolean columns_read(const char *path, const struct table_options *options,
                      const char *const names[], GArray *values, GError **error);
