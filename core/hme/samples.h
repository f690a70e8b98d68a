/* The rows that a mixture is fitted to. */
#pragma once

#include "core/hme/hme.h"

/* A view. A row is its inputs, the target, each expert's known value, then the two limits. */
struct hme_samples {
    size_t inputs, experts;
    size_t count;
    float *rows; /* [count, hme_sample_width] */
};

static inline size_t hme_sample_width(const struct hme_samples *samples)
{
    return samples->inputs + 1 + samples->experts + 2;
}

static inline float *hme_sample(const struct hme_samples *samples, size_t row)
{
    return samples->rows + row * hme_sample_width(samples);
}

static inline float hme_sample_target(const struct hme_samples *samples, size_t row)
{
    return hme_sample(samples, row)[samples->inputs];
}

static inline struct hme_case hme_sample_case(const struct hme_samples *samples, size_t row)
{
    const float *inputs = hme_sample(samples, row), *known = inputs + samples->inputs + 1;
    return (struct hme_case){.inputs = inputs, .known = known, .limits = known + samples->experts};
}

/* Whether the row has all its inputs and its target. */
bool hme_sample_is_complete(const struct hme_samples *samples, size_t row);

/* The mean, standard deviation and extent of the inputs and the target over the complete rows, each
 * [inputs + 1]. Glitches such as -9999 do not count, and a constant column gets a small positive
 * deviation. Returns how many rows are complete. */
size_t hme_samples_measure(const struct hme_samples *samples, float *mean, float *scale,
                           float *span);
