/* Rebuilds an asset's track from what is stored, on a worker. */
#pragma once

#include <stdatomic.h>

#include "daemon/fleet/track.h"
#include "daemon/store/cursor.h"

struct replayer {
    struct store *store;
    struct store_reader *reader;
    const struct pipeline *pipeline;
    struct wave *wave;        /* of that pipeline */
    const atomic_bool *abort; /* makes a long replay fail soon */
};

/* Goes on from the asset's last checkpoint, leaving new ones and logging a prediction for each
 * step that has none. `revision` receives the last write that the track includes. */
struct track *replay_asset(const struct replayer *replayer, uint32_t asset, uint64_t *revision,
                           GError **error);

/* A track at the asset's last checkpoint before a position, or `skip` before that; and a cursor at
 * the reading that follows. For all who walk through history. */
struct track *replay_resume(struct store_reader *reader, const struct snapshot *snapshot,
                            const struct pipeline *pipeline, struct position before, unsigned skip,
                            struct cursor *readings);

/* Where the life of the asset's last reading begins. */
struct position replay_last_life(const struct snapshot *snapshot);
