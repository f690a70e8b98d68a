#include "daemon/store/journal.h"

#include "daemon/fleet/runs.h"
#include "daemon/store/chunks.h"

/* A longer journal makes larger chunks, and costs that much memory and recovery time. */
#define JOURNAL_BYTES ((size_t)16 << 20)
#define JOURNAL_BYTES_PER_ASSET 384
#define JOURNAL_ROW_BYTES 128 /* what a row costs beyond its entries */
#define TAIL_BYTES ((size_t)256 << 10)
#define SWEEP_BYTES ((size_t)256 << 10) /* the least that one commit seals */
#define SEAL_BYTES 512                  /* what sealing an asset costs beyond its records */

static size_t tail_bytes(const struct tail *tail)
{
    return tail->records.count * record_size(tail->records.width);
}

static int compare_records(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return position_compare(record_position(a), record_position(b));
}

struct record *journal_find(const struct stored_asset *asset, enum series series,
                            struct position at)
{
    const struct tail *tail = &asset->tails[series];
    struct record *record = records_find(&tail->records, at);
    if (record || !tail->strays)
        return record;
    return g_tree_lookup(tail->strays, &(struct record){.clock = at.clock, .run = at.run});
}

void journal_put(struct ledger *ledger, struct stored_asset *asset, enum series series,
                 const struct record *record)
{
    struct tail *tail = &asset->tails[series];
    struct records *records = &tail->records;
    asset->touched = ledger->revision;
    if (!records->count ||
        compare_records(record, records_at(records, records->count - 1), NULL) > 0) {
        const gboolean was_small = tail_bytes(tail) <= TAIL_BYTES;
        records_append(records, record, 1, records->width);
        if (was_small && tail_bytes(tail) > TAIL_BYTES)
            g_ptr_array_add(ledger->unsettled, asset);
        return;
    }
    struct record *stored = journal_find(asset, series, record_position(record));
    if (stored) {
        record_merge(series, stored, record, records->width);
        return;
    }
    if (!tail->strays) {
        tail->strays = g_tree_new_full(compare_records, NULL, g_free, NULL);
        g_ptr_array_add(ledger->unsettled, asset);
    }
    struct record *copy = g_memdup2(record, record_size(records->width));
    g_tree_insert(tail->strays, copy, copy);
}

void journal_append(struct ledger *ledger, enum series series, size_t width,
                    const GByteArray *entries, int64_t received_us)
{
    if (entries->len == 0)
        return;
    sql_run(ledger->sql, "INSERT INTO journal VALUES (?, ?, ?, ?, ?)", "iuuib",
            (int64_t)ledger->revision, (uint32_t)series, (uint32_t)width, received_us,
            entries->data, (size_t)entries->len);
    ledger->journal_bytes += entries->len + JOURNAL_ROW_BYTES;
}

static void sort_in_strays(struct tail *tail)
{
    if (!tail->strays)
        return;
    g_auto(records_auto) sorted = {.series = tail->records.series, .width = tail->records.width};
    for (GTreeNode *node = g_tree_node_first(tail->strays); node; node = g_tree_node_next(node))
        records_append(&sorted, g_tree_node_key(node), 1, sorted.width);
    records_overlay(&tail->records, &sorted, 0, sorted.count);
    g_clear_pointer(&tail->strays, g_tree_unref);
}

static void settle(struct ledger *ledger, gboolean may_seal)
{
    for (guint i = 0; i < ledger->unsettled->len; i++) {
        struct stored_asset *asset = ledger->unsettled->pdata[i];
        size_t largest = 0;
        for (int series = 0; series < SERIES_COUNT; series++) {
            sort_in_strays(&asset->tails[series]);
            largest = MAX(largest, tail_bytes(&asset->tails[series]));
        }
        if (may_seal && largest > TAIL_BYTES)
            journal_seal(ledger, asset);
    }
    g_ptr_array_set_size(ledger->unsettled, 0);
}

void journal_settle(struct ledger *ledger)
{
    settle(ledger, TRUE);
}

void journal_seal(struct ledger *ledger, struct stored_asset *asset)
{
    for (int series = 0; series < SERIES_COUNT; series++) {
        chunks_write(ledger->sql, asset->id, &asset->tails[series].records);
        records_clear(&asset->tails[series].records);
    }
    asset->sealed = ledger->revision;
    asset->touched = ledger->revision;
    sql_run(ledger->sql, "UPDATE assets SET sealed = ?, runs = ?, heard = ? WHERE id = ?", "ibiu",
            (int64_t)asset->sealed, asset->runs->data, asset->runs->len * sizeof(struct run),
            asset->heard_us, asset->id);
}

void journal_sweep(struct ledger *ledger, size_t written)
{
    if (!ledger->sweep_revision) {
        if (ledger->journal_bytes <
            MAX(JOURNAL_BYTES, JOURNAL_BYTES_PER_ASSET * ledger->asset_count))
            return;
        ledger->sweep_revision = ledger->revision;
        ledger->sweep_asset = 0;
        ledger->journal_bytes = 0;
    }
    const size_t budget = MAX(SWEEP_BYTES, 3 * written);
    for (size_t spent = 0; ledger->sweep_asset < ledger->assets->len; ledger->sweep_asset++) {
        if (spent >= budget)
            return;
        struct stored_asset *asset = ledger_asset(ledger, ledger->sweep_asset);
        if (!asset)
            continue;
        const size_t bytes =
            tail_bytes(&asset->tails[SERIES_READINGS]) + tail_bytes(&asset->tails[SERIES_ISSUED]);
        if (bytes) {
            journal_seal(ledger, asset);
            spent += bytes + SEAL_BYTES;
        }
    }
    sql_run(ledger->sql, "DELETE FROM journal WHERE revision <= ?", "i",
            (int64_t)ledger->sweep_revision);
    ledger->sweep_revision = 0;
}

/* Whether a reading is the first at its position, which is what a run counts. */
static gboolean is_first_there(struct ledger *ledger, const struct stored_asset *asset,
                               struct position at, struct chunk_cache *cache)
{
    return position_compare(at, stored_asset_last(asset)) > 0 ||
           (!journal_find(asset, SERIES_READINGS, at) &&
            !chunks_find(ledger->sql, asset->id, at, cache));
}

static void recover_row(struct ledger *ledger, sql_rows *row)
{
    const uint64_t revision = (uint64_t)sqlite3_column_int64(row, 0);
    const int series = sqlite3_column_int(row, 1);
    const size_t width = (size_t)sqlite3_column_int(row, 2);
    const size_t size = (size_t)sqlite3_column_bytes(row, 4);
    if (series < 0 || series >= SERIES_COUNT || size % entry_size(width)) {
        sql_report_damage(ledger->sql, "the journal");
        return;
    }
    g_autofree char *entries = g_memdup2(sqlite3_column_blob(row, 4), size); /* aligned */
    g_auto(chunk_cache_auto) cache = {.records.width = (uint16_t)width};
    for (size_t offset = 0; offset < size; offset += entry_size(width)) {
        const uint32_t *entry = (const uint32_t *)(entries + offset);
        struct stored_asset *asset = ledger_asset(ledger, *entry);
        if (!asset || asset->sealed >= revision)
            continue;
        if (asset->tails[series].records.width != width) {
            sql_report_damage(ledger->sql, "the journal");
            return;
        }
        const struct position at = record_position(entry_record(entry));
        if (series == SERIES_READINGS) {
            if (is_first_there(ledger, asset, at, &cache))
                runs_count(asset->runs, at);
            asset->heard_us = sqlite3_column_int64(row, 3);
        }
        journal_put(ledger, asset, series, entry_record(entry));
    }
    ledger->revision = MAX(ledger->revision, revision);
    ledger->journal_bytes += size + JOURNAL_ROW_BYTES;
}

void journal_recover(struct ledger *ledger)
{
    g_autoptr(sql_rows) rows = sql_query(
        ledger->sql,
        "SELECT revision, series, width, received, entries FROM journal ORDER BY revision", "");
    while (sql_next(ledger->sql, rows))
        recover_row(ledger, rows);
    settle(ledger, FALSE);
}
