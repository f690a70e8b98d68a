/* A model file, loaded: everything that turns steps into predictions. A model never changes and is
 * reference counted, so threads share it; each thread computes in a workspace of its own. */
#pragma once

#include "core/rul/life.h"
#include "core/rul/prediction.h"
#include "daemon/formats/schema.h"

struct model;
struct model_workspace;

/* Refuses a cut, damaged or newer file, and says which. */
struct model *model_from_bytes(GBytes *bytes, GError **error);
struct model *model_ref(const struct model *model);
void model_unref(struct model *model);

typedef struct model model_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(model_auto, model_unref)

/* The sensors that it reads, in the order of every `values` below, and its rules for steps. */
const struct schema *model_schema(const struct model *model);

/* For people, as a new object: cap, unit, preset, regimes described, provenance, scores. */
json_t *model_describe(const struct model *model);

/* In steps; infinite if there is none. */
double model_cap(const struct model *model);

size_t model_regimes(const struct model *model);

/* The number of floats in one life's state. All zeros is a life with no step yet. */
size_t model_state_floats(const struct model *model);

struct model_workspace *model_workspace_new(const struct model *model);
void model_workspace_free(struct model_workspace *workspace);

struct model_step {
    const float *values; /* [sensors] in engineering units; NaN is missing */
    float age;           /* in steps; NaN is unknown */
    int64_t elapsed;     /* as in struct step: it tells the model of gaps */
    const float *before; /* the state before this step */
    float *after;        /* receives the state after it; may be `before` */
    struct prediction *prediction;
};

/* Advances `count` independent lives by one running step each. Allocates nothing. */
void model_advance(struct model_workspace *workspace, const struct model_step *steps, size_t count);

/* The gate's posterior for one step's values. posterior: [regimes]. */
void model_gate(struct model_workspace *workspace, const float *values, float *posterior);

/* The probability of failing within `horizon` steps; NaN where the model cannot tell. */
double model_failure_probability(const struct model *model, const struct prediction *prediction,
                                 double horizon);

/* How many of a life's latest steps an explanation should be given, where it has that many. */
#define MODEL_EXPLAIN_STEPS 512

/* Why RUL is what it is after the last of `recent`, the latest steps of a life whose state before
 * them was `before`. A new object in users' units, with "gate", "regime" and the ranked "sensors".
 */
json_t *model_explain(struct model_workspace *workspace, const float *before,
                      const struct life *recent);
