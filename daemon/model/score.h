/* A model run over whole lives, and scored on them. Any thread may call these. */
#pragma once

#include "core/rul/baseline.h"
#include "core/rul/metrics.h"
#include "daemon/model/model.h"

/* The prediction after every step of every life, life after life. Free it with g_free. */
struct prediction *score_predict(const struct model *model, const struct life *lives, size_t count);

/* Lives to score on: a failed one's RUL is known from its `end`. */
struct trial {
    const struct life *lives;
    size_t count;
    struct metrics_rules rules;
};

/* `cap` is in steps. The figures will be in a unit of which one step is `units_per_step`. */
struct trial score_trial(const struct life *lives, size_t count, double cap, double units_per_step);

struct score {
    struct metrics metrics;
    double *squared_errors; /* [lives] each one's sum */
};

void score_clear(struct score *score);

typedef struct score score_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(score_auto, score_clear)

/* Steps at which the model gives no RUL are left out. */
struct score score_predictions(const struct trial *trial, const struct prediction *predictions);

/* The baseline, on the steps that score_predictions takes. */
struct score score_baseline(const struct trial *trial, const struct prediction *predictions,
                            const struct baseline *baseline);

enum contest_verdict score_contest(const struct trial *trial, const struct score *own,
                                   const struct score *rival);

/* A new object, as `ruld evaluate --json` has it. */
json_t *score_metrics_to_json(const struct metrics *metrics);
