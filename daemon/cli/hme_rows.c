#include "daemon/cli/hme_rows.h"

#include "daemon/formats/columns.h"

gboolean hme_rows_read(const struct spec *spec, char **paths, const struct table_options *options,
                       GArray *values, GError **error)
{
    for (; *paths; paths++)
        if (!columns_read(*paths, options, spec->columns, values, error))
            return FALSE;
    return TRUE;
}
