#include "daemon/store/chunks.h"

/* Looking up or amending one record reads or rewrites this much. */
#define CHUNK_BYTES 16000

static struct position first_of(const struct records *records)
{
    return record_position(records_at(records, 0));
}

static struct position last_of(const struct records *records)
{
    return record_position(records_at(records, records->count - 1));
}

gboolean chunks_read(struct sql *sql, uint32_t asset, struct position from, struct records *into)
{
    g_autoptr(sql_rows) rows =
        sql_query(sql,
                  "SELECT width, records FROM chunks WHERE asset = ? AND series = ? AND "
                  "(run, last) >= (?, ?) ORDER BY run, last LIMIT 1",
                  "uuui", asset, (uint32_t)into->series, from.run, from.clock);
    if (!sql_next(sql, rows))
        return FALSE;
    const size_t width = (uint16_t)sqlite3_column_int(rows, 0);
    const size_t size = (size_t)sqlite3_column_bytes(rows, 1);
    if (size && size % record_size(width) == 0) {
        records_append(into, sqlite3_column_blob(rows, 1), size / record_size(width), width);
        if (position_compare(last_of(into), from) >= 0)
            return TRUE;
    }
    sql_report_damage(sql, "a chunk of history");
    return FALSE;
}

static void drop(struct sql *sql, uint32_t asset, const struct records *chunk)
{
    const struct position last = last_of(chunk);
    sql_run(sql, "DELETE FROM chunks WHERE asset = ? AND series = ? AND run = ? AND last = ?",
            "uuui", asset, (uint32_t)chunk->series, last.run, last.clock);
}

/* Writes records that overlap no chunk. */
static void insert(struct sql *sql, uint32_t asset, const struct records *records, size_t from,
                   size_t to)
{
    const size_t size = record_size(records->width);
    while (from < to) {
        const struct record *first = records_at(records, from);
        const struct position run_end = {.run = first->run, .clock = INT64_MAX};
        const size_t left = MIN(to, records_search(records, run_end)) - from;
        const size_t pieces = left * size / CHUNK_BYTES + 1;
        const size_t count = (left + pieces - 1) / pieces;
        sql_run(sql, "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)", "uuuiiub", asset,
                (uint32_t)records->series, first->run, (int64_t)first->clock,
                (int64_t)records_at(records, from + count - 1)->clock, (uint32_t)records->width,
                first, count * size);
        from += count;
    }
}

void chunks_write(struct sql *sql, uint32_t asset, const struct records *records)
{
    g_auto(records_auto) chunk = {.series = records->series, .width = records->width};
    for (size_t from = 0; from < records->count; chunk.count = 0) {
        if (!chunks_read(sql, asset, record_position(records_at(records, from)), &chunk)) {
            insert(sql, asset, records, from, records->count);
            return;
        }
        const size_t within = MAX(from, records_search(records, first_of(&chunk)));
        const size_t beyond = records_search(records, position_after(last_of(&chunk)));
        insert(sql, asset, records, from, within);
        if (within < beyond) {
            drop(sql, asset, &chunk);
            records_overlay(&chunk, records, within, beyond);
            insert(sql, asset, &chunk, 0, chunk.count);
        }
        from = beyond;
    }
}

size_t chunks_delete(struct sql *sql, uint32_t asset, enum series series, size_t width,
                     struct position from, struct position to)
{
    size_t removed = 0;
    g_auto(records_auto) chunk = {.series = series, .width = (uint16_t)width};
    for (; chunks_read(sql, asset, from, &chunk) && position_compare(first_of(&chunk), to) <= 0;
         chunk.count = 0) {
        const size_t start = records_search(&chunk, from);
        const size_t end = records_search(&chunk, to) + (records_find(&chunk, to) != NULL);
        from = position_after(last_of(&chunk));
        if (start >= end)
            break;
        drop(sql, asset, &chunk);
        records_remove(&chunk, start, end);
        insert(sql, asset, &chunk, 0, chunk.count);
        removed += end - start;
    }
    return removed;
}

const struct record *chunks_find(struct sql *sql, uint32_t asset, struct position at,
                                 struct chunk_cache *cache)
{
    if (cache->asset != asset || position_compare(at, cache->from) < 0 ||
        position_compare(at, cache->to) > 0) {
        cache->asset = asset;
        cache->records.count = 0;
        cache->from = at;
        cache->to = POSITION_LAST;
        if (chunks_read(sql, asset, at, &cache->records)) {
            if (position_compare(first_of(&cache->records), at) < 0)
                cache->from = first_of(&cache->records);
            cache->to = last_of(&cache->records);
        }
    }
    return records_find(&cache->records, at);
}
