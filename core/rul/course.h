/* One run of training, from lives to a calibrated predictor: course_begin, then learner_epoch on
 * each learner for each epoch, then course_finish. */
#pragma once

#include "core/rul/baseline.h"
#include "core/rul/learner.h"

#define LEAST_FAILURES_FOR_INTERVALS 5
#define LEAST_HELD_OUT_FAILURES 3
#define NOT_HELD_OUT UINT8_MAX

struct course_plan {
    struct recipe recipe;
    float cap;          /* in steps: 0 to choose one, infinite for none */
    size_t regimes;     /* as for regimes_fit */
    const float *prior; /* likewise */
    uint64_t seed;
};

/* Of each member on the failed lives that it did not train on, in steps. NaN without any. */
struct validation {
    size_t failures;
    double rmse;            /* over all steps, under the cap */
    double baseline_rmse;   /* of going by age alone, on the same steps */
    double coverage, width; /* over those below the cap, after calibration on the same steps */
};

struct course {
    struct course_plan plan;
    const struct life *lives;
    size_t life_count, failures;
    struct sample sample;
    struct predictor predictor;
    struct baseline baseline; /* of all the lives */
    uint8_t *held_out_by; /* [life_count] the member that does not train on it, or NOT_HELD_OUT */
    struct learner *learners[MOST_MEMBERS];
    struct validation validation; /* set by course_finish */

    struct track *tracks;        /* [life_count] */
    const struct track **shares; /* [members, life_count] */
};

/* How many of the lives failed after at least one step. */
size_t course_failures(const struct life *lives, size_t count);

/* Whether some step is less than `cap` before a failure. If none is, every true RUL is the cap. */
bool course_nears_failure(const struct life *lives, size_t count, double cap);

/* Needs one failure. It keeps `lives`, and must not be moved afterwards. These two are false
 * if memory runs out; clear the course either way. */
bool course_begin(struct course *course, const struct course_plan *plan, const struct life *lives,
                  size_t count, size_t sensors);
bool course_finish(struct course *course);
void course_clear(struct course *course);
