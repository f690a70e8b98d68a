#include "core/hme/samples.h"

#include <float.h>
#include <math.h>

bool hme_sample_is_complete(const struct hme_samples *samples, size_t row)
{
    const float *values = hme_sample(samples, row);
    for (size_t i = 0; i <= samples->inputs; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

size_t hme_samples_measure(const struct hme_samples *samples, float *mean, float *scale,
                           float *span)
{
    struct {
        double mean, squares;
        float lowest, highest;
    } columns[HME_INPUTS + 1] = {0};
    size_t count = 0;
    for (size_t row = 0; row < samples->count; row++) {
        if (!hme_sample_is_complete(samples, row))
            continue;
        count++;
        for (size_t i = 0; i <= samples->inputs; i++) {
            const float value = hme_sample(samples, row)[i];
            const double change = value - columns[i].mean;
            columns[i].mean += change / (double)count;
            columns[i].squares += change * (value - columns[i].mean);
            columns[i].lowest = count == 1 ? value : at_most(value, columns[i].lowest);
            columns[i].highest = count == 1 ? value : at_least(value, columns[i].highest);
        }
    }
    for (size_t i = 0; count && i <= samples->inputs; i++) {
        mean[i] = (float)columns[i].mean;
        scale[i] = (float)sqrt(columns[i].squares / (double)count);
        if (!isnormal(scale[i]))
            scale[i] = at_least(0.01F * fabsf(mean[i]), 1e-6F);
        span[i] = at_most(columns[i].highest - columns[i].lowest, FLT_MAX);
    }
    return count;
}
