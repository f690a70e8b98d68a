#include "daemon/formats/asset_names.h"

#include "daemon/error.h"

GHashTable *asset_names_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

gboolean asset_names_add(GHashTable *names, const char *name, const struct table_options *options,
                         GError **error)
{
    g_autofree char *folded = g_strstrip(g_utf8_casefold(name, -1));
    const char *first = g_hash_table_lookup(names, folded);
    if (!first)
        g_hash_table_insert(names, g_steal_pointer(&folded), g_strdup(name));
    return !first || g_str_equal(first, name) ||
           (options->asset_case && g_ascii_strcasecmp(options->asset_case, "keep") == 0) ||
           fail(error, RULD_ERROR_INVALID,
                "the assets \"%s\" and \"%s\" differ only in letter case or space; spell them "
                "alike, or say --asset-case lower or upper; if they are two, say --asset-case keep",
                first, name);
}
