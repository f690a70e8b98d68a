#include "core/hme/samples.h"

#include <float.h>
#include <math.h>

#include "core/rul/sample.h"

/* Values beyond so many deviations are glitches if the rest spreads this many times less. */
#define GLITCH_DEVIATIONS 4
#define GLITCH_INFLATION 10
#define GLITCH_ROUNDS 4

bool hme_sample_is_complete(const struct hme_samples *samples, size_t row)
{
    const float *values = hme_sample(samples, row);
    for (size_t i = 0; i <= samples->inputs; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

struct column {
    struct moments moments;
    float lowest, highest;
};

/* Over the complete rows, and unless `before` is NULL only the values that are not far out in it.
 */
static size_t measure(const struct hme_samples *samples, const struct column *before,
                      struct column *columns)
{
    double reach[HME_INPUTS + 1];
    for (size_t i = 0; i <= samples->inputs; i++) {
        reach[i] = before ? GLITCH_DEVIATIONS * moments_deviation(&before[i].moments) : 0;
        columns[i] = (struct column){.lowest = INFINITY, .highest = -INFINITY};
    }
    size_t count = 0;
    for (size_t row = 0; row < samples->count; row++) {
        if (!hme_sample_is_complete(samples, row))
            continue;
        count++;
        for (size_t i = 0; i <= samples->inputs; i++) {
            const float value = hme_sample(samples, row)[i];
            if (before && fabs(value - before[i].moments.mean) > reach[i])
                continue;
            moments_add(&columns[i].moments, value);
            columns[i].lowest = at_most(value, columns[i].lowest);
            columns[i].highest = at_least(value, columns[i].highest);
        }
    }
    return count;
}

/* Whether any column had glitches. */
static bool drop_glitches(const struct hme_samples *samples, struct column *columns)
{
    struct column rest[HME_INPUTS + 1];
    measure(samples, columns, rest);
    bool dropped = false;
    for (size_t i = 0; i <= samples->inputs; i++) {
        const double deviation = moments_deviation(&rest[i].moments);
        if (deviation > 0 &&
            GLITCH_INFLATION * deviation < moments_deviation(&columns[i].moments)) {
            columns[i] = rest[i];
            dropped = true;
        }
    }
    return dropped;
}

size_t hme_samples_measure(const struct hme_samples *samples, float *mean, float *scale,
                           float *span)
{
    struct column columns[HME_INPUTS + 1];
    const size_t count = measure(samples, NULL, columns);
    for (int round = 0; count && round < GLITCH_ROUNDS; round++)
        if (!drop_glitches(samples, columns))
            break;
    for (size_t i = 0; count && i <= samples->inputs; i++) {
        const struct column column = columns[i];
        mean[i] = (float)column.moments.mean;
        scale[i] = (float)moments_deviation(&column.moments);
        if (!isnormal(scale[i]))
            scale[i] = at_least(0.01F * fabsf(mean[i]), 1e-6F);
        span[i] = at_most(column.highest - column.lowest, FLT_MAX);
    }
    return count;
}
