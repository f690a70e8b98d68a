/* An asset's stored lives, for training, comparison and scoring. On a worker. */
#pragma once

#include "core/rul/recorder.h"
#include "daemon/fleet/pipeline.h"
#include "daemon/store/catalog.h"
#include "daemon/store/cursor.h"

/* An empty array that frees its struct recorded_life. */
GPtrArray *harvest_list(void);

/* Such an array of the lives, in order, with the values of the pipeline's inputs.
 * Running out of memory gives none. */
GPtrArray *harvest_lives(struct store_reader *reader, const struct snapshot *snapshot,
                         const struct pipeline *pipeline);

/* Whether every retraining leaves this life out, so that models can be compared on it. It is a
 * fixed share, picked by a hash of the asset's name and of where the life began. */
gboolean harvest_is_held_out(const char *asset, const struct snapshot *snapshot,
                             const struct recorded_life *life);

/* The lives' views, side by side. Free it with g_free. */
struct life *harvest_views(const GPtrArray *lives);

/* The memory that one step of a life takes. */
size_t harvest_step_bytes(size_t sensors);
