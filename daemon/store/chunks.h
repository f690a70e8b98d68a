/* Sealed records, for store/ alone: sorted, packed, and never overlapping within a series. */
#pragma once

#include "daemon/store/records.h"
#include "daemon/store/sql.h"

/* Appends, to records of the series and width wanted, the whole of the first chunk that ends at or
 * after `from`. False if there is none. */
gboolean chunks_read(struct sql *sql, uint32_t asset, struct position from, struct records *into);

/* Seals sorted records, merging them into the chunks that they fall within. */
void chunks_write(struct sql *sql, uint32_t asset, const struct records *records);

/* Removes the records from `from` to `to`, both included, and returns how many there were. */
size_t chunks_delete(struct sql *sql, uint32_t asset, enum series series, size_t width,
                     struct position from, struct position to);

/* The chunk of readings last looked in, valid until the next seal. Set its records' width. */
struct chunk_cache {
    uint32_t asset;
    struct position from, to; /* what it answers for */
    struct records records;
};

static inline void chunk_cache_clear(struct chunk_cache *cache)
{
    records_clear(&cache->records);
}

typedef struct chunk_cache chunk_cache_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(chunk_cache_auto, chunk_cache_clear)

/* The sealed reading at a position, valid until the cache is used again; or NULL. */
const struct record *chunks_find(struct sql *sql, uint32_t asset, struct position at,
                                 struct chunk_cache *cache);
