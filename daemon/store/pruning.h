/* Deleting what a fleet no longer keeps. What is predicted for the lives that stay does not change.
 */
#pragma once

#include "daemon/store/change.h"
#include "daemon/store/store.h"

struct pruning {
    int64_t lives_before_us; /* whole lives that an event ended before this */
    int64_t issued_before_us;
    gboolean failures; /* also lives that ended in one */
};

/* For the asset with that id. On a cycle clock a life ended when its event was entered. Events
 * stay. */
void store_prune(struct store *store, uint32_t id, const struct pruning *pruning,
                 struct change *change);
