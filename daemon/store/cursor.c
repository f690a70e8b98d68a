#include "daemon/store/cursor.h"

#include "daemon/store/chunks.h"
#include "daemon/store/ledger.h"

struct snapshot *snapshot_take(struct store_reader *reader, uint32_t id, size_t sensors)
{
    struct snapshot *snapshot = g_new(struct snapshot, 1);
    *snapshot = (struct snapshot){
        .asset = id,
        .last = POSITION_FIRST,
        .tails = {{.series = SERIES_READINGS, .width = (uint16_t)sensors},
                  {.series = SERIES_ISSUED, .width = ISSUED_WIDTH}},
    };
    const struct stored_asset *asset = ledger_lock_asset(reader->ledger, id);
    snapshot->revision = reader->ledger->committed;
    if (asset) {
        snapshot->events = asset->events ? g_array_ref(asset->events) : NULL;
        snapshot->last = stored_asset_last(asset);
        for (int series = 0; series < SERIES_COUNT; series++) {
            const struct records *tail = &asset->tails[series].records;
            records_append(&snapshot->tails[series], tail->bytes, tail->count, tail->width);
        }
    }
    ledger_unlock(reader->ledger);
    if (!snapshot->events)
        snapshot->events = g_array_new(FALSE, FALSE, sizeof(struct event));
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    for (int series = 0; series < SERIES_COUNT; series++)
        records_clear(&snapshot->tails[series]);
    g_array_unref(snapshot->events);
    g_free(snapshot);
}

struct cursor cursor_open(struct store_reader *reader, const struct snapshot *snapshot,
                          enum series series, struct position from)
{
    return (struct cursor){.reader = reader,
                           .snapshot = snapshot,
                           .page = {.series = series, .width = snapshot->tails[series].width},
                           .unread = from};
}

void cursor_clear(struct cursor *cursor)
{
    records_clear(&cursor->page);
}

/* Appends the next chunk, with the part of the tail up to its end laid over it. */
static void read_on(struct cursor *cursor)
{
    struct records *page = &cursor->page;
    const struct records *tail = &cursor->snapshot->tails[page->series];
    records_remove(page, 0, cursor->index);
    cursor->index = 0;

    const size_t kept = page->count;
    const struct position from = cursor->unread;
    cursor->exhausted = !chunks_read(cursor->reader->sql, cursor->snapshot->asset, from, page);
    size_t tail_end = tail->count;
    if (!cursor->exhausted) {
        cursor->unread = position_after(record_position(records_at(page, page->count - 1)));
        tail_end = records_search(tail, cursor->unread);
        size_t wanted = kept;
        while (position_compare(record_position(records_at(page, wanted)), from) < 0)
            wanted++;
        records_remove(page, kept, wanted);
    }
    records_overlay(page, tail, records_search(tail, from), tail_end);
}

/* How many records the page holds from the one at hand on: `wanted`, or more, unless at the end. */
static size_t fill(struct cursor *cursor, size_t wanted)
{
    while (cursor->page.count - cursor->index < wanted && !cursor->exhausted)
        read_on(cursor);
    return cursor->page.count - cursor->index;
}

const struct record *cursor_peek(struct cursor *cursor)
{
    return fill(cursor, 1) ? records_at(&cursor->page, cursor->index) : NULL;
}

const struct record *cursor_seek(struct cursor *cursor, struct position at)
{
    if (position_compare(at, cursor->unread) >= 0 && !cursor->exhausted) {
        cursor->index = cursor->page.count;
        cursor->unread = at;
    }
    for (const struct record *record; (record = cursor_peek(cursor)); cursor_next(cursor)) {
        const int order = position_compare(record_position(record), at);
        if (order >= 0)
            return order == 0 ? record : NULL;
    }
    return NULL;
}

size_t cursor_window(struct cursor *cursor, struct reading window[CURSOR_WINDOW])
{
    const size_t ready = fill(cursor, CURSOR_WINDOW);
    const size_t count = MIN(ready, CURSOR_WINDOW);
    for (size_t i = 0; i < count; i++)
        window[i] = record_reading(records_at(&cursor->page, cursor->index + i));
    return count;
}
