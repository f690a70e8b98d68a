/* How far a fleet's latest steps have moved from what its model was trained on. */
#pragma once

#include "daemon/fleet/pipeline.h"

struct drift *drift_new(const struct pipeline *pipeline);
void drift_free(struct drift *drift);

typedef struct drift drift_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(drift_auto, drift_free)

/* Takes the latest steps of a running life, which has the values of the pipeline's inputs. */
void drift_add(struct drift *drift, const struct life *life);

/* A new value: null without a model that knows its training data, or without steps. */
json_t *drift_to_json(const struct drift *drift);
