/* Reading one asset's history in order, a chunk at a time, with no transaction held open.
 *
 * A snapshot includes every write up to its revision. It may also show some later ones, if they
 * were sealed while it was being read. */
#pragma once

#include "core/rul/steps.h"
#include "daemon/store/records.h"
#include "daemon/store/store.h"

struct snapshot {
    uint32_t asset;
    uint64_t revision;
    GArray *events;       /* struct event, sorted, without notes; never changes */
    struct position last; /* of its last reading, or POSITION_FIRST */
    struct records tails[SERIES_COUNT];
};

/* Readings come with `sensors` values each. An asset that does not exist has no history. */
struct snapshot *snapshot_take(struct store_reader *reader, uint32_t id, size_t sensors);
void snapshot_free(struct snapshot *snapshot);

typedef struct snapshot snapshot_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(snapshot_auto, snapshot_free)

static inline struct timeline timeline_of(const struct step_rules *rules, const GArray *events)
{
    return (struct timeline){
        .rules = rules, .events = (const struct event *)events->data, .event_count = events->len};
}

struct cursor {
    struct store_reader *reader;
    const struct snapshot *snapshot;
    struct records page;
    size_t index;           /* in the page */
    struct position unread; /* where the next page begins */
    gboolean exhausted;
};

/* At the first record from a position on. Check the reader for failures when done. */
struct cursor cursor_open(struct store_reader *reader, const struct snapshot *snapshot,
                          enum series series, struct position from);
void cursor_clear(struct cursor *cursor);

typedef struct cursor cursor_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cursor_auto, cursor_clear)

/* The record at hand, valid until the cursor is used again; NULL at the end. */
const struct record *cursor_peek(struct cursor *cursor);

static inline void cursor_next(struct cursor *cursor)
{
    cursor->index++;
}

/* Moves on to a position, and gives the record at exactly that, or NULL. */
const struct record *cursor_seek(struct cursor *cursor, struct position at);

/* Fills in the reading at hand and the next few, as stepper_take wants them, and returns their
 * number: 0 at the end. */
#define CURSOR_WINDOW (1 + STEP_JUMP_WITNESSES)
size_t cursor_window(struct cursor *cursor, struct reading window[CURSOR_WINDOW]);
