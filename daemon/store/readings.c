#include "daemon/store/readings.h"

#include "daemon/fleet/runs.h"
#include "daemon/store/chunks.h"
#include "daemon/store/journal.h"

/* One write's readings on their way into the journal. */
struct admission {
    struct ledger *ledger;
    struct change *change;
    int64_t received_us;
    const struct batch *batch; /* NULL unless runs are to be fixed */
    GHashTable *cycles;        /* "cycle asset" for each of its rows, made when first needed */
    struct stored_asset *asset;
    struct position rewritten_from; /* of the asset at hand, in this write */
    struct chunk_cache cache;
    float *found;
};

static void admission_begin(struct admission *admission, struct ledger *ledger,
                            const struct stored_fleet *fleet, struct change *change, size_t rows)
{
    const size_t width = fleet->schema->rules.sensors;
    *admission = (struct admission){.ledger = ledger,
                                    .change = change,
                                    .received_us = g_get_real_time(),
                                    .cache.records.width = (uint16_t)width,
                                    .found = g_new(float, width)};
    change->revision = ledger->revision;
    change->width = width;
    change->entries = g_byte_array_sized_new((guint)(rows * entry_size(width)));
}

static void admission_end(struct admission *admission)
{
    journal_append(admission->ledger, SERIES_READINGS, admission->change->width,
                   admission->change->entries, admission->received_us);
    g_clear_pointer(&admission->cycles, g_hash_table_unref);
    chunk_cache_clear(&admission->cache);
    g_free(admission->found);
}

static const float *find_values(void *context, struct position at)
{
    struct admission *admission = context;
    const struct record *recent = journal_find(admission->asset, SERIES_READINGS, at);
    const struct record *sealed =
        admission->asset->sealed
            ? chunks_find(admission->ledger->sql, admission->asset->id, at, &admission->cache)
            : NULL;
    if (!recent || !sealed)
        return recent ? recent->values : sealed ? sealed->values : NULL;
    const size_t width = admission->change->width;
    memcpy(admission->found, sealed->values, width * sizeof(float));
    values_merge(admission->found, recent->values, width);
    return admission->found;
}

static char *cycle_key(const char *asset, int64_t cycle)
{
    return g_strdup_printf("%" G_GINT64_FORMAT " %s", cycle, asset);
}

static gboolean batch_brings(void *context, int64_t cycle)
{
    struct admission *admission = context;
    if (!admission->cycles) {
        admission->cycles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        const struct batch *batch = admission->batch;
        for (size_t i = 0; i < batch->count; i++)
            g_hash_table_add(admission->cycles,
                             cycle_key(batch->rows[i].asset, batch->rows[i].at.clock));
    }
    g_autofree char *key = cycle_key(admission->asset->name, cycle);
    return g_hash_table_contains(admission->cycles, key);
}

static void admit(struct admission *admission, struct stored_asset *asset, struct position at,
                  uint32_t flags, const float *values)
{
    struct change *change = admission->change;
    if (asset != admission->asset)
        admission->rewritten_from = POSITION_LAST;
    admission->asset = asset;
    const struct run_source source = {
        .runs = asset->runs,
        .sensors = change->width,
        .events = asset->events ? (const struct event *)asset->events->data : NULL,
        .event_count = asset->events ? asset->events->len : 0,
        .find = find_values,
        .brings = batch_brings,
        .context = admission,
    };
    const guint runs = asset->runs->len;
    const gboolean may_restart = runs && at.run == RUN_UNSTATED;
    const enum run_verdict verdict = runs_place_reading(&source, &at, values);
    if (verdict == RUN_DUPLICATE && !flags) {
        change->duplicates++;
        return;
    }
    if (position_compare(at, stored_asset_last(asset)) <= 0 &&
        position_compare(at, admission->rewritten_from) < 0) {
        ledger_rewrite(admission->ledger, asset, at);
        admission->rewritten_from = at;
    }
    if (verdict == RUN_NEW)
        runs_count(asset->runs, at);
    asset->heard_us = admission->received_us;
    journal_put(admission->ledger, asset, SERIES_READINGS,
                entries_add(change->entries, asset->id, at, flags, values, change->width));
    change->stored++;
    change->replaced += verdict == RUN_REPLACES;
    change->new_runs += may_restart && asset->runs->len > runs;
}

static void widen(float *to, size_t width, const void *values, size_t count)
{
    if (count)
        memcpy(to, values, MIN(width, count) * sizeof(float));
    for (size_t i = count; i < width; i++)
        to[i] = value_absent();
}

static void read_values(sql_rows *row, int column, float *values, size_t width)
{
    widen(values, width, sqlite3_column_blob(row, column),
          (size_t)sqlite3_column_bytes(row, column) / sizeof(float));
}

static void set_aside(struct admission *admission, const struct stored_asset *asset, int64_t clock,
                      const float *values)
{
    struct sql *sql = admission->ledger->sql;
    const size_t width = admission->change->width;
    g_autoptr(sql_rows) earlier =
        sql_query(sql, "SELECT sensor_values FROM future_readings WHERE asset = ? AND clock = ?",
                  "ui", asset->id, clock);
    if (sql_next(sql, earlier)) {
        read_values(earlier, 0, admission->found, width);
        values_merge(admission->found, values, width);
        values = admission->found;
    }
    sqlite3_reset(earlier);
    sql_run(sql, "INSERT OR REPLACE INTO future_readings VALUES (?, ?, ?, ?)", "uiib", asset->id,
            clock, admission->received_us, values, width * sizeof(float));
    admission->change->set_aside++;
}

static gboolean check_batch(const struct ledger *ledger, const struct stored_fleet *fleet,
                            const struct batch *batch, GError **error)
{
    if (!schema_extends(fleet->schema, batch->schema))
        return fail(error, RULD_ERROR_BUSY,
                    "the fleet's sensors changed meanwhile; send this again");
    if (change_check_room(ledger, batch->count, NULL))
        return TRUE;
    g_autoptr(GHashTable) unknown = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < batch->count; i++)
        if (!g_hash_table_contains(fleet->assets, batch->rows[i].asset))
            g_hash_table_add(unknown, (void *)batch->rows[i].asset);
    return change_check_room(ledger, g_hash_table_size(unknown), error);
}

gboolean store_add_readings(struct store *store, uint32_t fleet_id, const struct batch *batch,
                            int64_t received_us, int64_t latest_clock, struct change *change,
                            GError **error)
{
    struct ledger *ledger = store_ledger(store);
    struct stored_fleet *fleet = ledger_fleet(ledger, fleet_id, error);
    if (!fleet || !check_batch(ledger, fleet, batch, error))
        return FALSE;
    struct admission admission;
    admission_begin(&admission, ledger, fleet, change, batch->count);
    admission.batch = batch;
    admission.received_us = received_us;
    g_autofree float *values = g_new(float, change->width);
    for (size_t i = 0; i < batch->count; i++) {
        struct stored_asset *asset = change_asset(change, ledger, fleet, batch->rows[i].asset);
        if (!asset)
            break;
        struct position at = batch->rows[i].at;
        if (fleet->schema->rules.clock == CLOCK_TIME)
            at.run = 0;
        widen(values, change->width, batch_values(batch, i), batch->schema->rules.sensors);
        if (at.clock > latest_clock)
            set_aside(&admission, asset, at.clock, values);
        else
            admit(&admission, asset, at, 0, values);
    }
    admission_end(&admission);
    return TRUE;
}

/* The selected assets of a fleet; NULL on failure. */
static GPtrArray *select_assets(struct ledger *ledger, uint32_t fleet_id, const char *name,
                                GError **error)
{
    const struct stored_fleet *fleet = ledger_fleet(ledger, fleet_id, error);
    if (!fleet)
        return NULL;
    if (name && !g_hash_table_contains(fleet->assets, name))
        return fail_null(error, RULD_ERROR_NOT_FOUND, "the fleet has no asset \"%s\"", name);
    GPtrArray *assets = g_ptr_array_new();
    if (name) {
        g_ptr_array_add(assets, g_hash_table_lookup(fleet->assets, name));
        return assets;
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, fleet->assets);
    for (void *asset; g_hash_table_iter_next(&iterator, NULL, &asset);)
        g_ptr_array_add(assets, asset);
    return assets;
}

static size_t forget_future(struct sql *sql, const struct stored_asset *asset,
                            const struct selection *selection)
{
    sql_run(sql, "DELETE FROM future_readings WHERE asset = ? AND clock BETWEEN ? AND ?", "uii",
            asset->id, selection->from, selection->to);
    return (size_t)sql_changes(sql);
}

/* The asset must be sealed. A run that retention has emptied stays, so that its number, which
 * events refer to, is not given again. */
static void recount_runs(struct sql *sql, struct stored_asset *asset)
{
    for (guint i = asset->runs->len; i-- > 0;) {
        struct run *run = &g_array_index(asset->runs, struct run, i);
        g_autoptr(sql_rows) row =
            sql_query(sql,
                      "SELECT min(first), max(last), sum(length(records) / (? + 4 * width)) "
                      "FROM chunks WHERE asset = ? AND series = 0 AND run = ?",
                      "uuu", (uint32_t)sizeof(struct record), asset->id, run->number);
        const uint64_t count =
            sql_next(sql, row) ? (uint64_t)sqlite3_column_int64(row, 2) : run->count;
        if (count == run->count)
            continue;
        run->count = count;
        if (count) {
            run->first = sqlite3_column_int64(row, 0);
            run->last = sqlite3_column_int64(row, 1);
            run->reach = CLAMP(run->reach, run->first, run->last);
            run->rejoin = run->head = 0;
        } else if (!run->pruned) {
            g_array_remove_index(asset->runs, i);
        }
    }
}

static void delete_from(struct ledger *ledger, struct stored_asset *asset,
                        const struct selection *selection, struct change *change)
{
    journal_seal(ledger, asset);
    size_t deleted = 0;
    for (guint i = 0; i < asset->runs->len; i++) {
        const uint32_t run = g_array_index(asset->runs, struct run, i).number;
        if (selection->run != RUN_UNSTATED && selection->run != run)
            continue;
        const struct position from = {.clock = selection->from, .run = run};
        const struct position to = {.clock = selection->to, .run = run};
        deleted += chunks_delete(ledger->sql, asset->id, SERIES_READINGS,
                                 asset->fleet->schema->rules.sensors, from, to);
        chunks_delete(ledger->sql, asset->id, SERIES_ISSUED, ISSUED_WIDTH, from, to);
    }
    change->deleted += deleted + forget_future(ledger->sql, asset, selection);
    if (deleted) {
        recount_runs(ledger->sql, asset);
        journal_seal(ledger, asset);
        /* From the start: a jump before the range may have stood on readings within it. */
        ledger_rewrite(ledger, asset, POSITION_FIRST);
        change_mark_rewritten(change, asset);
    }
    if (asset->runs->len == 0 && !sql_number(ledger->sql,
                                             "SELECT 1 FROM events WHERE asset = ?1 UNION ALL "
                                             "SELECT 1 FROM future_readings WHERE asset = ?1",
                                             "u", asset->id))
        change_remove_asset(change, ledger, asset);
}

gboolean store_delete_readings(struct store *store, uint32_t fleet,
                               const struct selection *selection, struct change *change,
                               GError **error)
{
    struct ledger *ledger = store_ledger(store);
    g_autoptr(GPtrArray) assets = select_assets(ledger, fleet, selection->asset, error);
    if (!assets)
        return FALSE;
    change->revision = ledger->revision;
    for (guint i = 0; i < assets->len; i++)
        delete_from(ledger, assets->pdata[i], selection, change);
    return TRUE;
}

gboolean store_delete_asset(struct store *store, uint32_t fleet, const char *name,
                            struct change *change, GError **error)
{
    struct ledger *ledger = store_ledger(store);
    g_autoptr(GPtrArray) assets = select_assets(ledger, fleet, name, error);
    if (!assets)
        return FALSE;
    change->revision = ledger->revision;
    change->deleted = 1;
    change_remove_asset(change, ledger, assets->pdata[0]);
    return TRUE;
}

static void release_future(struct admission *admission, struct stored_asset *asset,
                           const struct selection *selection, float *values)
{
    struct sql *sql = admission->ledger->sql;
    g_autoptr(sql_rows) rows = sql_query(sql,
                                         "SELECT clock, sensor_values FROM future_readings WHERE "
                                         "asset = ? AND clock BETWEEN ? AND ? ORDER BY clock",
                                         "uii", asset->id, selection->from, selection->to);
    while (sql_next(sql, rows)) {
        read_values(rows, 1, values, admission->change->width);
        admit(admission, asset, (struct position){.clock = sqlite3_column_int64(rows, 0)},
              READING_RELEASED, values);
    }
    forget_future(sql, asset, selection);
}

/* A jump is released by its cycle, which `from` gives. */
static void release_jump(struct admission *admission, struct stored_asset *asset,
                         const struct selection *selection, float *values)
{
    widen(values, admission->change->width, NULL, 0);
    for (guint i = 0; i < asset->runs->len; i++) {
        const struct position at = {.clock = selection->from,
                                    .run = g_array_index(asset->runs, struct run, i).number};
        admission->asset = asset;
        admission->rewritten_from = POSITION_LAST;
        if ((selection->run == RUN_UNSTATED || selection->run == at.run) &&
            find_values(admission, at))
            admit(admission, asset, at, READING_RELEASED, values);
    }
    change_mark_rewritten(admission->change, asset);
}

gboolean store_release_readings(struct store *store, uint32_t fleet_id,
                                const struct selection *selection, struct change *change,
                                GError **error)
{
    struct ledger *ledger = store_ledger(store);
    g_autoptr(GPtrArray) assets = select_assets(ledger, fleet_id, selection->asset, error);
    if (!assets)
        return FALSE;
    const struct stored_fleet *fleet = ledger_fleet(ledger, fleet_id, NULL);
    struct admission admission;
    admission_begin(&admission, ledger, fleet, change, 1);
    g_autofree float *values = g_new0(float, change->width);
    for (guint i = 0; i < assets->len; i++) {
        if (fleet->schema->rules.clock == CLOCK_TIME)
            release_future(&admission, assets->pdata[i], selection, values);
        else
            release_jump(&admission, assets->pdata[i], selection, values);
    }
    admission_end(&admission);
    return change->stored ||
           fail(error, RULD_ERROR_NOT_FOUND, "no reading is set aside there; list them first");
}

size_t store_list_future_readings(struct store_reader *reader, uint32_t fleet, size_t limit,
                                  void (*visit)(const struct future_reading *, void *context),
                                  void *context)
{
    g_autoptr(sql_rows) rows =
        sql_query(reader->sql,
                  "SELECT name, clock, received, sensor_values FROM future_readings "
                  "CROSS JOIN assets ON id = asset WHERE fleet = ? LIMIT ?",
                  "ui", fleet, (int64_t)limit);
    while (sql_next(reader->sql, rows)) {
        const size_t size = (size_t)sqlite3_column_bytes(rows, 3);
        g_autofree float *values = g_memdup2(sqlite3_column_blob(rows, 3), size);
        visit(&(struct future_reading){.asset = sql_text(rows, 0),
                                       .clock = sqlite3_column_int64(rows, 1),
                                       .received_us = sqlite3_column_int64(rows, 2),
                                       .values = values,
                                       .width = size / sizeof(float)},
              context);
    }
    return (size_t)sql_number(
        reader->sql,
        "SELECT count(*) FROM future_readings CROSS JOIN assets ON id = asset WHERE fleet = ?", "u",
        fleet);
}
