#include "daemon/store/records.h"

void record_merge(enum series series, struct record *stored, const struct record *newer,
                  size_t width)
{
    if (series == SERIES_READINGS) {
        values_merge(stored->values, newer->values, width);
        stored->flags |= newer->flags;
    } else if (newer->flags & ISSUED_REVISES) {
        memcpy(stored, newer, record_size(width));
    }
}

void records_clear(struct records *records)
{
    g_clear_pointer(&records->bytes, g_free);
    records->count = 0;
    records->capacity = 0;
}

size_t records_search(const struct records *records, struct position at)
{
    size_t low = 0;
    size_t high = records->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (position_compare(record_position(records_at(records, middle)), at) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct record *records_find(const struct records *records, struct position at)
{
    const size_t index = records_search(records, at);
    if (index == records->count)
        return NULL;
    struct record *record = records_at(records, index);
    return position_compare(record_position(record), at) == 0 ? record : NULL;
}

void records_append(struct records *records, const void *bytes, size_t count, size_t width)
{
    if (count == 0)
        return;
    const size_t size = record_size(records->width);
    if (records->count + count > records->capacity) {
        records->capacity = (uint32_t)(records->count + MAX(count, records->count / 4 + 2));
        records->bytes = g_realloc_n(records->bytes, records->capacity, size);
    }
    if (width == records->width) {
        memcpy(records_at(records, records->count), bytes, count * size);
    } else {
        for (size_t i = 0; i < count; i++) {
            struct record *record = records_at(records, records->count + i);
            memcpy(record, (const char *)bytes + i * record_size(width),
                   MIN(size, record_size(width)));
            for (size_t sensor = width; sensor < records->width; sensor++)
                record->values[sensor] = value_absent();
        }
    }
    records->count += (uint32_t)count;
}

void records_remove(struct records *records, size_t from, size_t to)
{
    if (from == to)
        return;
    memmove(records_at(records, from), records_at(records, to),
            (records->count - to) * record_size(records->width));
    records->count -= (uint32_t)(to - from);
}

void records_overlay(struct records *records, const struct records *newer, size_t from, size_t to)
{
    if (from == to)
        return;
    const size_t width = records->width;
    const size_t untouched = records_search(records, record_position(records_at(newer, from)));
    g_auto(records_auto) older = {.series = records->series, .width = records->width};
    if (untouched < records->count)
        records_append(&older, records_at(records, untouched), records->count - untouched, width);
    records->count = (uint32_t)untouched;

    for (size_t i = 0; i < older.count; i++) {
        const struct position at = record_position(records_at(&older, i));
        for (; from < to && position_compare(record_position(records_at(newer, from)), at) < 0;
             from++)
            records_append(records, records_at(newer, from), 1, width);
        records_append(records, records_at(&older, i), 1, width);
        if (from < to && position_compare(record_position(records_at(newer, from)), at) == 0)
            record_merge(records->series, records_at(records, records->count - 1),
                         records_at(newer, from++), width);
    }
    records_append(records, records_at(newer, from), to - from, width);
}

struct record *entries_add(GByteArray *entries, uint32_t asset, struct position at, uint32_t flags,
                           const void *values, size_t width)
{
    const guint offset = entries->len;
    g_byte_array_set_size(entries, offset + (guint)entry_size(width));
    uint32_t *entry = (uint32_t *)(entries->data + offset);
    *entry = asset;
    struct record *record = (struct record *)(entry + 1);
    *record = (struct record){.clock = at.clock, .run = at.run, .flags = flags};
    memcpy(record->values, values, width * sizeof(float));
    return record;
}
