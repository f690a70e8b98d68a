#include "daemon/store/event_log.h"

#include "daemon/fleet/runs.h"
#include "daemon/store/ledger.h"

/* Snapshots share the asset's events, so a write changes a copy of its own. */
static GArray *own_events(const struct ledger *ledger, struct stored_asset *asset)
{
    if (asset->events_revision != ledger->revision) {
        g_autoptr(GArray) shared = asset->events;
        asset->events =
            shared ? g_array_copy(shared) : g_array_new(FALSE, FALSE, sizeof(struct event));
        asset->events_revision = ledger->revision;
    }
    return asset->events;
}

static void follow_event(struct ledger *ledger, struct stored_asset *asset,
                         const struct event *event, gboolean added, struct change *change)
{
    if (event->kind == EVENT_NOTE)
        return;
    GArray *events = own_events(ledger, asset);
    guint index = events->len;
    while (index > 0 && event_compare(&g_array_index(events, struct event, index - 1), event) > 0)
        index--;
    const gboolean matches =
        index > 0 && event_compare(&g_array_index(events, struct event, index - 1), event) == 0;
    if (matches && (!added || event->kind == EVENT_AGE))
        g_array_remove_index(events, --index);
    if (added)
        g_array_insert_vals(events, index, event, 1);
    ledger_rewrite(ledger, asset, event->at);
    change_mark_rewritten(change, asset);
}

/* The asset of the stored event with that id, or NULL. */
static struct stored_asset *find_event(struct ledger *ledger, uint32_t fleet, const char *id,
                                       struct event *event)
{
    g_autoptr(sql_rows) row = sql_query(
        ledger->sql, "SELECT asset, kind, run, clock FROM events WHERE fleet = ? AND id = ?", "ut",
        fleet, id);
    if (!sql_next(ledger->sql, row) || !event_kind_from_name(sql_text(row, 1), &event->kind, NULL))
        return NULL;
    event->at = (struct position){.run = (uint32_t)sqlite3_column_int(row, 2),
                                  .clock = sqlite3_column_int64(row, 3)};
    return ledger_asset(ledger, (uint32_t)sqlite3_column_int(row, 0));
}

static void remove_event(struct ledger *ledger, struct stored_asset *asset, const char *id,
                         const struct event *event, struct change *change)
{
    sql_run(ledger->sql, "DELETE FROM events WHERE fleet = ? AND id = ?", "ut", asset->fleet->id,
            id);
    follow_event(ledger, asset, event, FALSE, change);
}

/* The id of a stored event that says the same, or NULL. */
static char *find_twin(struct ledger *ledger, const struct stored_asset *asset,
                       const struct event_record *record, double age)
{
    const struct event *event = &record->event;
    g_autoptr(sql_rows) row = sql_query(
        ledger->sql,
        "SELECT id FROM events WHERE asset = ?1 AND run = ?2 AND clock = ?3 AND kind = ?4 AND "
        "age = ?5 AND note IS ?6 AND (?7 IS NULL OR id = ?7)",
        "uuitdtt", asset->id, event->at.run, event->at.clock, event_kind_name(event->kind), age,
        record->note, record->id);
    return sql_next(ledger->sql, row) ? g_strdup(sql_text(row, 0)) : NULL;
}

static uint32_t place(const struct stored_asset *asset, const struct event *event)
{
    const struct run_source source = {
        .runs = asset->runs,
        .events = asset->events ? (const struct event *)asset->events->data : NULL,
        .event_count = asset->events ? asset->events->len : 0,
    };
    return runs_place_event(&source, event);
}

static void add_event(struct ledger *ledger, struct stored_asset *asset,
                      struct event_record *record, struct change *change)
{
    struct event *event = &record->event;
    const uint32_t fleet = asset->fleet->id;
    struct event earlier;
    struct stored_asset *owner =
        record->id ? find_event(ledger, fleet, record->id, &earlier) : NULL;
    if (event->at.run == RUN_UNSTATED)
        event->at.run = owner == asset ? earlier.at.run : place(asset, event);

    const double age = event->age * schema_units_per_step(asset->fleet->schema);
    char *twin = find_twin(ledger, asset, record, age);
    if (twin) {
        g_free(record->id);
        record->id = twin;
        change->duplicates++;
        return;
    }
    if (owner)
        remove_event(ledger, owner, record->id, &earlier, change);
    if (!record->id)
        record->id = g_uuid_string_random();
    if (event->kind == EVENT_AGE) /* an asset has one age at a time */
        sql_run(ledger->sql,
                "DELETE FROM events WHERE asset = ? AND run = ? AND clock = ? AND kind = 'age'",
                "uui", asset->id, event->at.run, event->at.clock);
    sql_run(ledger->sql, "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", "ututuidti",
            fleet, record->id, asset->id, event_kind_name(event->kind), event->at.run,
            event->at.clock, age, record->note, (int64_t)g_get_real_time());
    follow_event(ledger, asset, event, TRUE, change);
    change->stored++;
}

gboolean store_add_events(struct store *store, uint32_t fleet_id, GPtrArray *records,
                          struct change *change, GError **error)
{
    struct ledger *ledger = store_ledger(store);
    struct stored_fleet *fleet = ledger_fleet(ledger, fleet_id, error);
    if (!fleet)
        return FALSE;
    size_t unknown = 0;
    for (guint i = 0; i < records->len; i++)
        unknown += !g_hash_table_contains(fleet->assets,
                                          ((struct event_record *)records->pdata[i])->asset);
    if (!change_check_room(ledger, unknown, error))
        return FALSE;
    change->revision = ledger->revision;
    for (guint i = 0; i < records->len; i++) {
        struct event_record *record = records->pdata[i];
        struct stored_asset *asset = change_asset(change, ledger, fleet, record->asset);
        if (asset)
            add_event(ledger, asset, record, change);
    }
    return TRUE;
}

gboolean store_delete_event(struct store *store, uint32_t fleet, const char *id,
                            struct change *change, GError **error)
{
    struct ledger *ledger = store_ledger(store);
    struct event event;
    struct stored_asset *asset = find_event(ledger, fleet, id, &event);
    if (!asset)
        return fail(error, RULD_ERROR_NOT_FOUND, "the fleet has no event \"%s\"", id);
    change->revision = ledger->revision;
    change->deleted = 1;
    remove_event(ledger, asset, id, &event, change);
    return TRUE;
}

GPtrArray *store_list_events(struct store_reader *reader, uint32_t fleet,
                             const struct schema *schema, const struct event_filter *filter,
                             size_t *total)
{
#define COLUMNS "SELECT events.id, name, note, kind, run, clock, age, count(*) OVER () "
#define CONDITIONS                                                                                 \
    "AND (?3 = ?4 OR run = ?3) AND clock BETWEEN ?5 AND ?6 AND (?7 IS NULL OR events.id = ?7) "    \
    "AND (?8 IS NULL OR kind = ?8) ORDER BY name, run, clock, events.rowid LIMIT ?9 OFFSET ?10"
    const struct selection *selection = &filter->selection;
    const char *text = selection->asset
                           ? COLUMNS "FROM assets CROSS JOIN events ON asset = assets.id "
                                     "WHERE assets.fleet = ?1 AND name = ?2 " CONDITIONS
                           : COLUMNS "FROM events CROSS JOIN assets ON asset = assets.id "
                                     "WHERE events.fleet = ?1 " CONDITIONS;
    g_autoptr(sql_rows) rows =
        sql_query(reader->sql, text, "utuuiittii", fleet, selection->asset, selection->run,
                  RUN_UNSTATED, selection->from, selection->to, filter->id, filter->kind,
                  (int64_t)filter->limit, (int64_t)filter->offset);
    GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)event_record_free);
    *total = 0;
    while (sql_next(reader->sql, rows)) {
        struct event_record *record = g_new(struct event_record, 1);
        *record = (struct event_record){
            .id = g_strdup(sql_text(rows, 0)),
            .asset = g_strdup(sql_text(rows, 1)),
            .note = g_strdup(sql_text(rows, 2)),
            .event = {.kind = EVENT_NOTE,
                      .at = {.run = (uint32_t)sqlite3_column_int(rows, 4),
                             .clock = sqlite3_column_int64(rows, 5)},
                      .age = sqlite3_column_double(rows, 6) / schema_units_per_step(schema)},
        };
        event_kind_from_name(sql_text(rows, 3), &record->event.kind, NULL);
        g_ptr_array_add(records, record);
        *total = (size_t)sqlite3_column_int64(rows, 7);
    }
    return records;
}

static size_t count_failures(struct sql *sql, uint32_t fleet)
{
    return (size_t)sql_number(
        sql, "SELECT count(*) FROM events WHERE fleet = ? AND kind = 'failure'", "u", fleet);
}

size_t store_count_failures(struct store_reader *reader, uint32_t fleet)
{
    return count_failures(reader->sql, fleet);
}

size_t store_count_failures_now(struct store *store, uint32_t fleet)
{
    return count_failures(store_ledger(store)->sql, fleet);
}
