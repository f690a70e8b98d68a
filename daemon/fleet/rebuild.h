/* Decides which assets are replayed when, and puts their new tracks in place. Until then an asset
 * keeps answering from the track that it has, and readings that arrive meanwhile are kept for the
 * new one. All on the loop. */
#pragma once

#include "daemon/fleet/site.h"

enum rebuild_priority {
    REBUILD_NONE,
    REBUILD_SOMETIME, /* after a start or a switch, at low priority */
    REBUILD_SOON,     /* a write waits for it */
    REBUILD_NEXT,     /* a read waits for it */
};

struct rebuild *rebuild_new(struct site *site);
gboolean rebuild_idle(const struct rebuild *rebuild);
void rebuild_close(struct rebuild *rebuild);

void rebuild_request(struct site *site, struct asset *asset, enum rebuild_priority priority);

/* Every asset of a fleet that has a new pipeline. */
void rebuild_fleet(struct site *site, struct fleet *fleet);

/* Calls back, never from inside this call, when a replay has covered the revision or has failed,
 * or the asset has been deleted. */
void rebuild_await(struct site *site, struct asset *asset, enum rebuild_priority priority,
                   uint64_t revision, completion *done, void *data);

/* Calls back, maybe at once, when no asset of the fleet is being rebuilt, or the time is up. */
void rebuild_await_fleet(struct site *site, uint32_t fleet, uint64_t timeout_ms, callback *done,
                         void *data);

/* For an asset that is being deleted. */
void rebuild_forget(struct asset *asset);
