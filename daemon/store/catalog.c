#include "daemon/store/catalog.h"

#include "daemon/formats/clock.h"
#include "daemon/store/journal.h"

static gboolean change_schema(struct ledger *ledger, struct stored_fleet *fleet,
                              const struct schema *schema, GError **error)
{
    if (g_hash_table_size(fleet->assets) && !schema_extends(schema, fleet->schema))
        return fail(
            error, RULD_ERROR_CONFLICT,
            "the fleet has history, so it keeps its clock and its sensors; more can be added");
    const gboolean widens = schema->rules.sensors != fleet->schema->rules.sensors;
    const gboolean regrids = schema->rules.step != fleet->schema->rules.step;
    schema_unref(fleet->schema);
    fleet->schema = schema_ref(schema);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, fleet->assets);
    for (void *value; (widens || regrids) && g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct stored_asset *asset = value;
        journal_seal(ledger, asset); /* a tail has one width */
        asset->tails[SERIES_READINGS].records.width = (uint16_t)schema->rules.sensors;
        if (asset->events) /* their ages are in steps */
            ledger_load_events(ledger, asset);
    }
    return TRUE;
}

gboolean store_save_fleet(struct store *store, struct fleet_row *row, const struct schema *schema,
                          GError **error)
{
    struct ledger *ledger = store_ledger(store);
    if (!row->id) {
        row->id = (uint32_t)sql_number(
            ledger->sql,
            "INSERT INTO fleets (name, settings, active_model) VALUES (?, ?, ?) RETURNING id",
            "ttu", row->name, row->settings, row->active_model);
        ledger_add_fleet(ledger, row->id, schema);
        return TRUE;
    }
    struct stored_fleet *fleet = ledger_fleet(ledger, row->id, error);
    if (!fleet || !change_schema(ledger, fleet, schema, error))
        return FALSE;
    sql_run(ledger->sql, "UPDATE fleets SET settings = ?, active_model = ? WHERE id = ?", "tuu",
            row->settings, row->active_model, row->id);
    return TRUE;
}

gboolean store_delete_fleet(struct store *store, uint32_t id, GError **error)
{
    struct ledger *ledger = store_ledger(store);
    struct stored_fleet *fleet = ledger_fleet(ledger, id, error);
    if (!fleet)
        return FALSE;
    sql_run(ledger->sql, "DELETE FROM fleets WHERE id = ?", "u", id);
    ledger_remove_fleet(ledger, fleet);
    return TRUE;
}

uint32_t store_next_model(struct store_reader *reader, uint32_t fleet)
{
    return 1 + (uint32_t)sql_number(reader->sql, "SELECT max(version) FROM models WHERE fleet = ?",
                                    "u", fleet);
}

int64_t store_newest_model_time(struct store_reader *reader, uint32_t fleet)
{
    return sql_number(reader->sql, "SELECT max(created) FROM models WHERE fleet = ?", "u", fleet);
}

size_t store_count_fleets(struct store_reader *reader)
{
    return (size_t)sql_number(reader->sql, "SELECT count(*) FROM fleets", "");
}

void store_add_model(struct store *store, uint32_t fleet, uint32_t version, GBytes *file,
                     const char *description)
{
    size_t size;
    const void *bytes = g_bytes_get_data(file, &size);
    sql_run(
        store_ledger(store)->sql,
        "INSERT INTO models (fleet, version, created, description, file) VALUES (?, ?, ?, ?, ?)",
        "uuitb", fleet, version, (int64_t)g_get_real_time(), description, bytes, size);
}

gboolean store_list_fleets(struct store_reader *reader,
                           gboolean (*visit)(const struct fleet_row *, void *context, GError **),
                           void *context, GError **error)
{
    g_autoptr(sql_rows) rows =
        sql_query(reader->sql, "SELECT id, name, settings, active_model FROM fleets", "");
    while (sql_next(reader->sql, rows)) {
        const struct fleet_row row = {.id = (uint32_t)sqlite3_column_int(rows, 0),
                                      .name = sql_text(rows, 1),
                                      .settings = sql_text(rows, 2),
                                      .active_model = (uint32_t)sqlite3_column_int(rows, 3)};
        if (!visit(&row, context, error))
            return FALSE;
    }
    return sql_check(reader->sql, error);
}

void store_list_assets(struct store_reader *reader,
                       void (*visit)(const struct asset_row *, void *context), void *context)
{
    struct ledger *ledger = reader->ledger;
    ledger_lock_asset(ledger, 0);
    for (uint32_t id = 0; id < ledger->assets->len; id++) {
        const struct stored_asset *asset = ledger_asset(ledger, id);
        if (asset)
            visit(&(struct asset_row){.id = id,
                                      .fleet = asset->fleet->id,
                                      .name = asset->name,
                                      .heard_us = asset->heard_us},
                  context);
    }
    ledger_unlock(ledger);
}

static void list_asset(G_GNUC_UNUSED void *name, void *value, void *assets)
{
    const struct stored_asset *asset = value;
    const struct listed_asset listed = {
        .id = asset->id, .name = g_strdup(asset->name), .last = stored_asset_last(asset)};
    g_array_append_vals(assets, &listed, 1);
}

static void clear_listed(void *asset)
{
    g_free(((struct listed_asset *)asset)->name);
}

static int compare_listed(const void *a, const void *b)
{
    return strverscmp(((const struct listed_asset *)a)->name,
                      ((const struct listed_asset *)b)->name);
}

GArray *store_find_assets(struct store_reader *reader, uint32_t fleet_id, const char *name)
{
    GArray *assets = g_array_new(FALSE, FALSE, sizeof(struct listed_asset));
    g_array_set_clear_func(assets, clear_listed);
    ledger_lock_asset(reader->ledger, 0);
    const struct stored_fleet *fleet = ledger_fleet(reader->ledger, fleet_id, NULL);
    if (fleet && !name)
        g_hash_table_foreach(fleet->assets, list_asset, assets);
    else if (fleet && g_hash_table_contains(fleet->assets, name))
        list_asset(NULL, g_hash_table_lookup(fleet->assets, name), assets);
    ledger_unlock(reader->ledger);
    g_array_sort(assets, compare_listed);
    return assets;
}

GBytes *store_read_model(struct store_reader *reader, uint32_t fleet, uint32_t version,
                         GError **error)
{
    g_autoptr(sql_rows) row =
        sql_query(reader->sql, "SELECT file FROM models WHERE fleet = ? AND version = ?", "uu",
                  fleet, version);
    if (sql_next(reader->sql, row)) {
        const void *bytes = sqlite3_column_blob(row, 0);
        return g_bytes_new(bytes, (size_t)sqlite3_column_bytes(row, 0));
    }
    if (!sql_check(reader->sql, error))
        return NULL;
    return fail_null(error, RULD_ERROR_NOT_FOUND, "the fleet has no model %u", version);
}

json_t *store_list_models(struct store_reader *reader, uint32_t fleet)
{
    json_t *models = json_array();
    g_autoptr(sql_rows) rows = sql_query(
        reader->sql,
        "SELECT version, created, description FROM models WHERE fleet = ? ORDER BY version", "u",
        fleet);
    while (sql_next(reader->sql, rows)) {
        json_t *model = json_pack("{s:i, s:o}", "version", sqlite3_column_int(rows, 0), "created",
                                  clock_to_json(CLOCK_TIME, sqlite3_column_int64(rows, 1)));
        json_object_update_missing_new(model, sql_document(reader->sql, rows, 2));
        json_array_append_new(models, model);
    }
    return models;
}
