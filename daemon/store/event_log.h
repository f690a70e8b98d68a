/* Writing, removing and listing events. */
#pragma once

#include "daemon/formats/events.h"
#include "daemon/store/readings.h"

/* Stores an array of struct event_record, filling in their runs and ids. An id that is stored
 * already is a correction. An event without one is a duplicate if the same is stored. */
gboolean store_add_events(struct store *store, uint32_t fleet, GPtrArray *records,
                          struct change *change, GError **error);

gboolean store_delete_event(struct store *store, uint32_t fleet, const char *id,
                            struct change *change, GError **error);

struct event_filter {
    struct selection selection;
    const char *id;   /* NULL for any */
    const char *kind; /* NULL for any */
    size_t offset, limit;
};

/* An array that frees its struct event_record, by asset and then position. `total` receives the
 * number before offset and limit. */
GPtrArray *store_list_events(struct store_reader *reader, uint32_t fleet,
                             const struct schema *schema, const struct event_filter *filter,
                             size_t *total);

size_t store_count_failures(struct store_reader *reader, uint32_t fleet);
size_t store_count_failures_now(struct store *store, uint32_t fleet);
