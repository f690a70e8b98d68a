/* Decides which run a reading or event belongs to when its sender does not say, as it arrives.
 * The store and the offline commands share it. docs/api.md states the rules for users. */
#pragma once

#include <glib.h>

#include "core/rul/reading.h"

/* What is known of one run's readings. The store keeps it as it is. */
struct run {
    int64_t first, last;
    int64_t reach; /* the last that is no wild leap */
    uint64_t count;
    /* A counter that went back to its start, below everything stored, is either old history or a
     * restart. These tell which, later: where the stored readings began, and how far it has come.
     * Both are 0 otherwise. */
    int64_t rejoin, head;
    uint32_t number;
    uint32_t echo; /* one more than the earlier run that copies have just been coming from; or 0 */
    uint32_t overtaken; /* how often an earlier run has gone on since this one began */
    uint32_t pruned;    /* 1 if retention has deleted its beginning */
};

/* One asset's stored history. */
struct run_source {
    GArray *runs; /* struct run, by number; empty for a new asset */
    size_t sensors;
    const struct event *events; /* in any order */
    size_t event_count;
    /* The values stored at a position, valid until the next call; or NULL. */
    const float *(*find)(void *context, struct position at);
    /* Whether the request or file at hand has a reading of this asset at that cycle. */
    gboolean (*brings)(void *context, int64_t cycle);
    void *context;
};

enum run_verdict {
    RUN_NEW,       /* nothing is stored at its position */
    RUN_ADDS,      /* it has values for other sensors than those stored there */
    RUN_REPLACES,  /* it changes a stored value */
    RUN_DUPLICATE, /* it changes nothing */
};

/* Fixes `at->run` if it is RUN_UNSTATED, and says what the reading means there. On a time clock,
 * pass run 0. Call runs_count if the verdict is RUN_NEW and the reading is kept. */
enum run_verdict runs_place_reading(const struct run_source *source, struct position *at,
                                    const float *values);

/* NULL if there is none of that number. */
struct run *runs_find(const GArray *runs, uint32_t number);

void runs_count(GArray *runs, struct position at);

/* The run of an event that states none. */
uint32_t runs_place_event(const struct run_source *source, const struct event *event);
