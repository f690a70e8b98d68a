/* What the hme commands share: a spec's columns, out of files. */
#pragma once

#include "daemon/formats/table_options.h"
#include "daemon/hme/spec.h"

/* Appends to an array of float [rows, spec->variables]. `paths` ends with NULL. */
gboolean hme_rows_read(const struct spec *spec, char **paths, const struct table_options *options,
                       GArray *values, GError **error);
