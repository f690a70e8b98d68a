/* A model file, loaded: everything that turns steps into predictions. A model never changes and is
 * reference counted, so threads share it; each thread computes in a workspace of its own. */
#pragma once

#include "core/rul/baseline.h"
#include "core/rul/predictor.h"
#include "daemon/formats/schema.h"

struct model;
struct model_workspace;

/* Refuses a cut, damaged or newer file, and says which. */
struct model *model_from_bytes(GBytes *bytes, GError **error);
struct model *model_load(const char *path, GError **error);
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

/* FALSE for a model of expected values alone, whose every RUL is NaN. */
gboolean model_gives_rul(const struct model *model);

/* FALSE for a model that had no failure to learn from. It has one regime. */
gboolean model_has_lstm(const struct model *model);

size_t model_regimes(const struct model *model);

/* The age-only law of the same training lives; NULL if there is none. */
const struct baseline *model_baseline(const struct model *model);

/* The lower bound, in steps, that assets with half a life left had on average; NaN if unknown. */
double model_healthy_lower(const struct model *model);

/* Whether it was trained on this life, or on an earlier part of it, going by its first steps. */
gboolean model_trained_on(const struct model *model, const struct life *life);

/* For drift: the share of training steps whose most probable regime was this one, and a sensor's
 * values in those steps. Both figures are NaN if it had none. */
double model_regime_share(const struct model *model, size_t regime);

struct sensor_statistics {
    double mean, deviation;
};

struct sensor_statistics model_sensor_statistics(const struct model *model, size_t regime,
                                                 size_t sensor);

/* The number of floats in one life's state. All zeros is a life with no step yet. */
size_t model_state_floats(const struct model *model);

struct model_workspace *model_workspace_new(const struct model *model);
void model_workspace_free(struct model_workspace *workspace);

/* Advances `count` independent lives by one running step each. Allocates nothing. */
void model_advance(struct model_workspace *workspace, const struct model_step *steps, size_t count);

/* The gate's posterior for one step's values. posterior: [regimes]. Returns the likeliest. */
size_t model_gate(struct model_workspace *workspace, const float *values, float *posterior);

/* The probability of failing within `horizon` steps; NaN where the model cannot tell. */
double model_failure_probability(const struct model *model, const struct prediction *prediction,
                                 double horizon);

/* How many of a life's latest steps an explanation should be given, where it has that many. */
#define MODEL_EXPLAIN_STEPS 512

/* Why RUL is what it is after the last of `recent`, the latest steps of a life whose state before
 * them was `before`. A new object in users' units, with "gate", "regime" and the ranked "sensors";
 * with "expected" and "life_law" where the model has them. */
json_t *model_explain(struct model_workspace *workspace, const float *before,
                      const struct life *recent);

/* An explanation's "expected" for any one step, as a new array; NULL if the model expects nothing.
 */
json_t *model_expect(struct model_workspace *workspace, const float *values);

/* What each sensor of a healthy asset would show in this step's regime, as a new object; NULL
 * without an LSTM. */
json_t *model_healthy(struct model_workspace *workspace, const float *values);
