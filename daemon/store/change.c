#include "daemon/store/change.h"

#include "daemon/error.h"
#include "daemon/limits.h"
#include "daemon/store/ledger.h"

void change_clear(struct change *change)
{
    for (guint i = 0; change->created && i < change->created->len; i++)
        g_free(g_array_index(change->created, struct new_asset, i).name);
    g_clear_pointer(&change->created, g_array_unref);
    g_clear_pointer(&change->rewritten, g_array_unref);
    g_clear_pointer(&change->removed, g_array_unref);
    g_clear_pointer(&change->entries, g_byte_array_unref);
}

static void append(GArray **array, const void *element, size_t size)
{
    if (!*array)
        *array = g_array_new(FALSE, FALSE, (guint)size);
    g_array_append_vals(*array, element, 1);
}

gboolean change_check_room(const struct ledger *ledger, size_t new_assets, GError **error)
{
    return ledger->asset_count + new_assets <= LIMIT_ASSETS ||
           fail(error, RULD_ERROR_TOO_LARGE,
                "a daemon holds %d assets at most; check that the names are right", LIMIT_ASSETS);
}

struct stored_asset *change_asset(struct change *change, struct ledger *ledger,
                                  struct stored_fleet *fleet, const char *name)
{
    struct stored_asset *asset = g_hash_table_lookup(fleet->assets, name);
    if (asset)
        return asset;
    const uint32_t id = (uint32_t)sql_number(
        ledger->sql, "INSERT INTO assets (fleet, name) VALUES (?, ?) RETURNING id", "ut", fleet->id,
        name);
    if (!id)
        return NULL;
    const struct new_asset created = {.id = id, .name = g_strdup(name)};
    append(&change->created, &created, sizeof created);
    return ledger_add_asset(ledger, fleet, id, name);
}

void change_mark_rewritten(struct change *change, const struct stored_asset *asset)
{
    append(&change->rewritten, &asset->id, sizeof asset->id);
}

void change_remove_asset(struct change *change, struct ledger *ledger, struct stored_asset *asset)
{
    append(&change->removed, &asset->id, sizeof asset->id);
    sql_run(ledger->sql, "DELETE FROM assets WHERE id = ?", "u", asset->id);
    ledger_remove_asset(ledger, asset);
}
