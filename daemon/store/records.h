/* The fixed-size records that the store keeps for each asset, alike in memory and on disk. */
#pragma once

#include <glib.h>

#include "core/rul/reading.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored records are little-endian");

enum series {
    SERIES_READINGS,
    SERIES_ISSUED, /* predictions as they were issued, one for each step */
    SERIES_COUNT,
};

enum record_flag {
    READING_RELEASED = 1,
    ISSUED_BACKFILL = 1, /* its step was over by the time it was computed */
    ISSUED_REVISES = 2,  /* for an open step, so it replaces what was issued for that step */
};

/* Records are packed end to end, and their width may be odd. */
typedef int64_t record_clock __attribute__((aligned(4)));

struct record {
    record_clock clock;
    uint32_t run;
    uint32_t flags;
    float values[]; /* [width] a reading's sensors, or a struct issued */
};

struct issued {
    float rul, lower, upper; /* in cycles or hours, NaN as in struct prediction */
    uint32_t model;
    uint32_t issued_s; /* seconds since 1970 */
};

#define ISSUED_WIDTH (sizeof(struct issued) / sizeof(float))

static inline size_t record_size(size_t width)
{
    return sizeof(struct record) + width * sizeof(float);
}

static inline struct position record_position(const struct record *record)
{
    return (struct position){.clock = record->clock, .run = record->run};
}

static inline struct reading record_reading(const struct record *record)
{
    return (struct reading){.at = record_position(record),
                            .values = record->values,
                            .released = record->flags & READING_RELEASED};
}

static inline struct issued record_issued(const struct record *record)
{
    struct issued issued;
    memcpy(&issued, record->values, sizeof issued);
    return issued;
}

/* Applies a later write to the same position. */
void record_merge(enum series series, struct record *stored, const struct record *newer,
                  size_t width);

/* A growing array of one series, sorted by position. Set `series` and `width`; zero the rest. */
struct records {
    char *bytes;
    uint32_t count, capacity;
    uint16_t width;
    uint8_t series;
};

void records_clear(struct records *records);

typedef struct records records_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(records_auto, records_clear)

static inline struct record *records_at(const struct records *records, size_t index)
{
    return (struct record *)(records->bytes + index * record_size(records->width));
}

/* The index of the first record at or after a position. */
size_t records_search(const struct records *records, struct position at);

/* The record at exactly that position, or NULL. */
struct record *records_find(const struct records *records, struct position at);

/* Appends records that follow those it has. They may be of another width, from before or after
 * the fleet gained sensors, and need not be aligned. */
void records_append(struct records *records, const void *bytes, size_t count, size_t width);

/* Removes the records from index `from` up to, but without, `to`. */
void records_remove(struct records *records, size_t from, size_t to);

/* Merges in later writes: those of `newer`, of the same width, from `from` up to `to`. */
void records_overlay(struct records *records, const struct records *newer, size_t from, size_t to);

/* A journal entry is an asset's id, and then its record. */
static inline size_t entry_size(size_t width)
{
    return sizeof(uint32_t) + record_size(width);
}

static inline const struct record *entry_record(const uint32_t *entry)
{
    return (const struct record *)(entry + 1);
}

struct record *entries_add(GByteArray *entries, uint32_t asset, struct position at, uint32_t flags,
                           const void *values, size_t width);
