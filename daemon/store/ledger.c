#include "daemon/store/ledger.h"

#include "daemon/error.h"
#include "daemon/fleet/runs.h"
#include "daemon/formats/events.h"
#include "daemon/store/journal.h"

static void free_asset(void *data)
{
    struct stored_asset *asset = data;
    if (!asset)
        return;
    for (int series = 0; series < SERIES_COUNT; series++)
        records_clear(&asset->tails[series].records);
    g_clear_pointer(&asset->events, g_array_unref);
    g_array_unref(asset->runs);
    g_free(asset->name);
    g_free(asset);
}

static void free_fleet(void *data)
{
    struct stored_fleet *fleet = data;
    g_hash_table_unref(fleet->assets);
    schema_unref(fleet->schema);
    g_free(fleet);
}

void ledger_init(struct ledger *ledger, struct sql *sql)
{
    *ledger = (struct ledger){
        .sql = sql,
        .fleets = g_hash_table_new_full(NULL, NULL, NULL, free_fleet),
        .assets = g_ptr_array_new_with_free_func(free_asset),
        .unsettled = g_ptr_array_new(),
    };
    uv_mutex_init(&ledger->mutex);
    uv_cond_init(&ledger->changed);
}

void ledger_destroy(struct ledger *ledger)
{
    g_hash_table_unref(ledger->fleets);
    g_ptr_array_unref(ledger->assets);
    g_ptr_array_unref(ledger->unsettled);
    uv_cond_destroy(&ledger->changed);
    uv_mutex_destroy(&ledger->mutex);
}

struct stored_fleet *ledger_fleet(const struct ledger *ledger, uint32_t id, GError **error)
{
    struct stored_fleet *fleet = g_hash_table_lookup(ledger->fleets, GUINT_TO_POINTER(id));
    return fleet ? fleet : fail_null(error, RULD_ERROR_NOT_FOUND, "the fleet has been deleted");
}

struct stored_fleet *ledger_add_fleet(struct ledger *ledger, uint32_t id,
                                      const struct schema *schema)
{
    struct stored_fleet *fleet = g_new(struct stored_fleet, 1);
    *fleet = (struct stored_fleet){.id = id,
                                   .schema = schema_ref(schema),
                                   .assets = g_hash_table_new(g_str_hash, g_str_equal)};
    g_hash_table_insert(ledger->fleets, GUINT_TO_POINTER(id), fleet);
    return fleet;
}

void ledger_remove_fleet(struct ledger *ledger, struct stored_fleet *fleet)
{
    g_autoptr(GList) assets = g_hash_table_get_values(fleet->assets);
    for (const GList *link = assets; link; link = link->next)
        ledger_remove_asset(ledger, link->data);
    g_hash_table_remove(ledger->fleets, GUINT_TO_POINTER(fleet->id));
}

struct stored_asset *ledger_asset(const struct ledger *ledger, uint32_t id)
{
    return id < ledger->assets->len ? ledger->assets->pdata[id] : NULL;
}

struct stored_asset *ledger_add_asset(struct ledger *ledger, struct stored_fleet *fleet,
                                      uint32_t id, const char *name)
{
    struct stored_asset *asset = g_new(struct stored_asset, 1);
    *asset = (struct stored_asset){
        .id = id,
        .fleet = fleet,
        .name = g_strdup(name),
        .runs = g_array_new(FALSE, FALSE, sizeof(struct run)),
        .tails[SERIES_READINGS].records = {.width = (uint16_t)fleet->schema->rules.sensors},
        .tails[SERIES_ISSUED].records = {.series = SERIES_ISSUED, .width = ISSUED_WIDTH},
        .touched = ledger->revision,
    };
    if (id >= ledger->assets->len)
        g_ptr_array_set_size(ledger->assets, (int)id + 1);
    ledger->assets->pdata[id] = asset;
    ledger->asset_count++;
    g_hash_table_insert(fleet->assets, asset->name, asset);
    return asset;
}

void ledger_remove_asset(struct ledger *ledger, struct stored_asset *asset)
{
    g_hash_table_remove(asset->fleet->assets, asset->name);
    ledger->assets->pdata[asset->id] = NULL;
    ledger->asset_count--;
    free_asset(asset);
}

const struct stored_asset *ledger_lock_asset(struct ledger *ledger, uint32_t id)
{
    uv_mutex_lock(&ledger->mutex);
    const struct stored_asset *asset = ledger_asset(ledger, id);
    if (asset && asset->touched <= ledger->committed)
        return asset;
    ledger->waiting_readers++;
    while (ledger->committed < ledger->revision)
        uv_cond_wait(&ledger->changed, &ledger->mutex);
    ledger->waiting_readers--;
    uv_cond_broadcast(&ledger->changed);
    return ledger_asset(ledger, id);
}

void ledger_unlock(struct ledger *ledger)
{
    uv_mutex_unlock(&ledger->mutex);
}

void ledger_load_events(struct ledger *ledger, struct stored_asset *asset)
{
    GArray *events = g_array_new(FALSE, FALSE, sizeof(struct event));
    g_autoptr(sql_rows) rows = sql_query(
        ledger->sql, "SELECT kind, run, clock, age FROM events WHERE asset = ? AND kind != 'note'",
        "u", asset->id);
    while (sql_next(ledger->sql, rows)) {
        struct event event = {
            .at = {.run = (uint32_t)sqlite3_column_int(rows, 1),
                   .clock = sqlite3_column_int64(rows, 2)},
            .age = sqlite3_column_double(rows, 3) / schema_units_per_step(asset->fleet->schema),
        };
        if (!event_kind_from_name(sql_text(rows, 0), &event.kind, NULL))
            sql_report_damage(ledger->sql, "an event");
        g_array_append_val(events, event);
    }
    g_array_sort(events, event_compare);
    g_clear_pointer(&asset->events, g_array_unref);
    asset->events = events;
    asset->touched = ledger->revision;
}

void ledger_rewrite(struct ledger *ledger, struct stored_asset *asset, struct position from)
{
    asset->rewritten = ledger->revision;
    asset->touched = ledger->revision;
    sql_run(ledger->sql, "DELETE FROM checkpoints WHERE asset = ? AND (run, clock) >= (?, ?)",
            "uui", asset->id, from.run, from.clock);
}

struct position stored_asset_last(const struct stored_asset *asset)
{
    if (asset->runs->len == 0)
        return POSITION_FIRST;
    const struct run *run = &g_array_index(asset->runs, struct run, asset->runs->len - 1);
    return (struct position){.clock = run->last, .run = run->number};
}

static void load_fleets(struct ledger *ledger)
{
    g_autoptr(sql_rows) rows = sql_query(ledger->sql, "SELECT id, settings FROM fleets", "");
    while (sql_next(ledger->sql, rows)) {
        g_autoptr(json_t) settings = sql_document(ledger->sql, rows, 1);
        g_autoptr(schema_auto) schema = schema_from_json(settings, NULL);
        if (schema)
            ledger_add_fleet(ledger, (uint32_t)sqlite3_column_int(rows, 0), schema);
        else
            sql_report_damage(ledger->sql, "a fleet's settings");
    }
}

static void load_assets(struct ledger *ledger)
{
    g_autoptr(sql_rows) rows = sql_query(ledger->sql,
                                         "SELECT id, fleet, name, sealed, runs, heard, "
                                         "id IN (SELECT asset FROM events) FROM assets",
                                         "");
    while (sql_next(ledger->sql, rows)) {
        struct stored_fleet *fleet =
            ledger_fleet(ledger, (uint32_t)sqlite3_column_int(rows, 1), NULL);
        if (!fleet) {
            sql_report_damage(ledger->sql, "an asset");
            return;
        }
        struct stored_asset *asset = ledger_add_asset(
            ledger, fleet, (uint32_t)sqlite3_column_int(rows, 0), sql_text(rows, 2));
        asset->sealed = (uint64_t)sqlite3_column_int64(rows, 3);
        g_array_append_vals(asset->runs, sqlite3_column_blob(rows, 4),
                            (guint)sqlite3_column_bytes(rows, 4) / sizeof(struct run));
        asset->heard_us = sqlite3_column_int64(rows, 5);
        asset->rewritten = ledger->revision; /* what it was before a failed commit is not known */
        if (sqlite3_column_int(rows, 6))
            ledger_load_events(ledger, asset);
    }
}

void ledger_load(struct ledger *ledger)
{
    g_ptr_array_set_size(ledger->unsettled, 0);
    g_ptr_array_set_size(ledger->assets, 0);
    g_hash_table_remove_all(ledger->fleets);
    ledger->asset_count = 0;
    ledger->journal_bytes = 0;
    ledger->sweep_revision = 0;

    load_fleets(ledger);
    load_assets(ledger);
    const uint64_t sealed = (uint64_t)sql_number(ledger->sql, "SELECT max(sealed) FROM assets", "");
    ledger->revision = MAX(ledger->revision, sealed);
    journal_recover(ledger);
    ledger->committed = ledger->revision;
}
