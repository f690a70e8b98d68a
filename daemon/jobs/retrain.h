/* One retraining: a fleet's stored lives in, a model file out, through the code of `ruld train`. */
#pragma once

#include "daemon/fleet/pipeline.h"
#include "daemon/store/store.h"

struct retrain {
    uint32_t fleet;
    int64_t training;
    struct settings *settings;
    struct pipeline *active; /* the model's sensors, cap and preset are inherited */
    json_t *options;

    /* Called often, with each epoch's progress, which it takes, or with NULL. FALSE cancels. */
    gboolean (*go_on)(void *data, json_t *progress);
    void *data;

    json_t *lives; /* receives how many were used, and how many were not */
};

/* An object with any of preset, cap, seed, epochs, members and sensors. */
gboolean retrain_check_options(const json_t *options, const struct schema *schema, GError **error);

/* On a worker. */
GBytes *retrain_run(struct store_reader *reader, struct retrain *retrain, GError **error);

void retrain_clear(struct retrain *retrain);
