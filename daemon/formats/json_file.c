#include "daemon/formats/json_file.h"

json_t *json_read_file(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    json_t *value = json_read(text, size, error);
    if (!value)
        g_prefix_error(error, "%s: ", path);
    return value;
}
