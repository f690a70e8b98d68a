/* Writes on their way from the store into live state. A reading in order is stepped on the loop, a
 * slice at a time; anything else sends its asset to be replayed. A write is reported done when both
 * the disk and live state have it, so a read after its answer sees it. */
#pragma once

#include "daemon/fleet/site.h"
#include "daemon/store/change.h"

struct live *live_new(struct site *site);

/* Whether the writes under way leave room for another. */
gboolean live_has_room(const struct live *live);

gboolean live_idle(const struct live *live);

/* Saves every track, so that the next start has little to replay. */
void live_close(struct live *live);

struct live_write {
    uint32_t fleet;
    enum write_kind kind;
    size_t bytes;
    /* On the writer, as in struct store_write. */
    gboolean (*apply)(struct store *store, uint32_t fleet, void *data, struct change *change,
                      GError **error);
    /* On the loop, always, and never from inside live_submit. Both arguments are only lent. */
    void (*done)(void *data, const struct change *change, const GError *error);
    void *data;
};

void live_submit(struct site *site, const struct live_write *write);

/* For rebuild.c: feeds a new track the readings that arrived while it was being made. */
void live_catch_up(struct site *site, struct asset *asset);

/* The loop's wave for a pipeline. It is empty between calls from the loop. */
struct wave *live_wave(struct pipeline *pipeline);
