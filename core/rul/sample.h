/* A bounded, evenly drawn sample of training steps, cleared of absurd values, from which the
 * regimes are found. It depends on the lives alone, so regimes do not change with the seed. */
#pragma once

#include "core/rul/life.h"

struct sensor_summary {
    float mean, deviation;
    float least, most; /* values beyond these are glitches, and are left out of all statistics */
    float resolution;  /* the usual distance between neighbouring values */
    bool seen;         /* it has a value at all */
    bool few_valued;   /* a flag, a setting, or a signal hidden by its rounding */
};

struct sample {
    size_t rows, sensors;
    float *values;                    /* [rows, sensors] NaN is missing */
    float *progress;                  /* [rows] how far through its life's record, from 0 to 1 */
    struct sensor_summary *summaries; /* [sensors] */
};

/* The lives must have a step between them. False if memory runs out; clear it either way. */
bool sample_draw(struct sample *sample, const struct life *lives, size_t count, size_t sensors);
void sample_clear(struct sample *sample);

static inline bool sample_admits(const struct sensor_summary *summary, float value)
{
    return value >= summary->least && value <= summary->most;
}

/* A running mean and variance. All zeros is one of no values. */
struct moments {
    double count, mean, squares;
};

void moments_add(struct moments *moments, double value);
double moments_deviation(const struct moments *moments);
