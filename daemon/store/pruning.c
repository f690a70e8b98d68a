#include "daemon/store/pruning.h"

#include "daemon/fleet/runs.h"
#include "daemon/store/chunks.h"
#include "daemon/store/journal.h"
#include "daemon/store/readings.h"

/* Whether the series has a record from one position on; and if so, the first. */
static gboolean first_from(struct ledger *ledger, const struct stored_asset *asset,
                           enum series series, struct position from, struct records *found)
{
    const struct records *tail = &asset->tails[series].records;
    *found = (struct records){.series = series, .width = tail->width};
    chunks_read(ledger->sql, asset->id, from, found);
    const size_t index = records_search(tail, from);
    records_overlay(found, tail, index, MIN(index + 1, tail->count));
    records_remove(found, 0, records_search(found, from));
    return found->count > 0;
}

static gboolean is_due(struct ledger *ledger, const struct stored_asset *asset,
                       const struct event *event, const struct pruning *pruning)
{
    if (event->kind == EVENT_FAILURE && !pruning->failures)
        return FALSE;
    if (asset->fleet->schema->rules.clock == CLOCK_TIME)
        return event->at.clock < pruning->lives_before_us;
    return sql_number(ledger->sql,
                      "SELECT max(entered) FROM events WHERE asset = ? AND run = ? AND clock = ?",
                      "uui", asset->id, event->at.run, event->at.clock) < pruning->lives_before_us;
}

/* A life that comes first in its asset's history is aged from its event, and any other from its
 * first reading. This keeps the age of one that has just come to be first. */
static void pin_age(struct ledger *ledger, struct stored_asset *asset, struct position deleted_to)
{
    g_auto(records_auto) first = {0};
    if (asset->fleet->schema->rules.clock != CLOCK_TIME ||
        !first_from(ledger, asset, SERIES_READINGS, POSITION_FIRST, &first) ||
        records_at(&first, 0)->clock <= deleted_to.clock)
        return;
    g_autofree char *id = g_uuid_string_random();
    sql_run(ledger->sql, "DELETE FROM events WHERE asset = ? AND kind = 'age' AND clock < ?", "ui",
            asset->id, deleted_to.clock);
    sql_run(
        ledger->sql,
        "INSERT INTO events SELECT ?1, ?2, ?3, 'age', 0, ?4, ?5, 'earlier lives were deleted', ?6 "
        "WHERE NOT EXISTS (SELECT 1 FROM events WHERE asset = ?3 AND kind = 'age' AND clock < ?4)",
        "utuidi", asset->fleet->id, id, asset->id, (int64_t)records_at(&first, 0)->clock,
        schema_units_per_step(asset->fleet->schema), (int64_t)g_get_real_time());
    ledger_load_events(ledger, asset);
}

static void prune_lives(struct store *store, struct stored_asset *asset,
                        const struct pruning *pruning, struct change *change)
{
    struct ledger *ledger = store_ledger(store);
    g_autoptr(GArray) events = g_array_ref(asset->events);
    struct position start = POSITION_FIRST;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (!event_ends_life(event->kind))
            continue;
        if (event->at.run != start.run)
            start = (struct position){.clock = INT64_MIN, .run = event->at.run};
        g_auto(records_auto) first = {0};
        if (is_due(ledger, asset, event, pruning) &&
            first_from(ledger, asset, SERIES_READINGS, start, &first) &&
            position_compare(record_position(records_at(&first, 0)), event->at) <= 0) {
            const struct selection life = {
                .asset = asset->name, .run = start.run, .from = start.clock, .to = event->at.clock};
            runs_find(asset->runs, start.run)->pruned = 1;
            store_delete_readings(store, asset->fleet->id, &life, change, NULL);
            pin_age(ledger, asset, event->at);
        }
        start = position_after(event->at);
    }
}

static gboolean is_old(const struct record *record, const struct pruning *pruning)
{
    return record_issued(record).issued_s * MICROSECONDS_PER_SECOND < pruning->issued_before_us;
}

static void prune_issued(struct ledger *ledger, struct stored_asset *asset,
                         const struct pruning *pruning)
{
    for (;;) {
        g_auto(records_auto) oldest = {0};
        if (!first_from(ledger, asset, SERIES_ISSUED, POSITION_FIRST, &oldest) ||
            !is_old(records_at(&oldest, 0), pruning))
            return;
        if (asset->tails[SERIES_ISSUED].records.count) {
            journal_seal(ledger, asset);
            continue;
        }
        size_t last = 0;
        while (last + 1 < oldest.count && is_old(records_at(&oldest, last + 1), pruning))
            last++;
        chunks_delete(ledger->sql, asset->id, SERIES_ISSUED, ISSUED_WIDTH, POSITION_FIRST,
                      record_position(records_at(&oldest, last)));
    }
}

void store_prune(struct store *store, uint32_t id, const struct pruning *pruning,
                 struct change *change)
{
    struct ledger *ledger = store_ledger(store);
    struct stored_asset *asset = ledger_asset(ledger, id);
    if (!asset)
        return;
    if (asset->events && pruning->lives_before_us != INT64_MIN)
        prune_lives(store, asset, pruning, change);
    if (pruning->issued_before_us != INT64_MIN)
        prune_issued(ledger, asset, pruning);
}
