/* Everything that turns one fleet's readings into predictions: its rules, and a model if it has
 * one. State belongs to the pipeline that made it. A pipeline never changes, and is reference
 * counted. */
#pragma once

#include "daemon/fleet/settings.h"

struct wave;

struct pipeline {
    struct schema *schema; /* the fleet's sensors, under the rules in force */
    struct model *model;   /* NULL for none */
    uint32_t version;      /* the model's, in its fleet; 0 for none */
    struct watch_rules watch;
    size_t input_count;
    size_t *inputs;      /* [input_count] which of the fleet's sensors the model reads */
    size_t state_floats; /* 0 without a model */
    float *fresh_state;  /* [state_floats] of a life with no step yet */
    int64_t fingerprint; /* equal where saved state can be taken over */
    struct wave *live;   /* the loop's own, made when it first steps */
};

/* Fails, with the difference, if the model does not fit the fleet. */
struct pipeline *pipeline_new(const struct settings *fleet, const struct model *model,
                              uint32_t version, GError **error);

struct pipeline *pipeline_ref(const struct pipeline *pipeline);
void pipeline_unref(struct pipeline *pipeline);

typedef struct pipeline pipeline_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pipeline_auto, pipeline_unref)

static inline gboolean pipeline_gives_rul(const struct pipeline *pipeline)
{
    return pipeline->model && model_gives_rul(pipeline->model);
}

/* Picks the model's inputs out of a step's values. inputs: [input_count]. */
static inline void pipeline_gather(const struct pipeline *pipeline, const float *values,
                                   float *inputs)
{
    for (size_t i = 0; i < pipeline->input_count; i++)
        inputs[i] = values[pipeline->inputs[i]];
}

/* A number of steps in cycles or hours, as JSON; null for NaN. */
json_t *pipeline_span_json(const struct pipeline *pipeline, double steps);
