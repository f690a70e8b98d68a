#include "core/hme/validity.h"

#include <math.h>

#define SLOPE_TIMES_WIDTH 200.0F

float validity_slope(const struct validity_range *range, float span)
{
    if (range->slope > 0)
        return range->slope;
    float width = range->upper - range->lower;
    if (isinf(width))
        width = span > 0 ? span : fabsf(isinf(range->lower) ? range->upper : range->lower);
    const float slope = SLOPE_TIMES_WIDTH / width;
    return isnormal(slope) ? slope : SLOPE_TIMES_WIDTH;
}

static float log_sigmoid(float x)
{
    const float tail = fabsf(x) < 20 ? log1pf(expf(-fabsf(x))) : 0;
    return fminf(x, 0) - tail;
}

/* The paper's difference of two sigmoids, as the product that it equals: the difference itself
 * cancels to nothing just where its logarithm matters. */
float validity_log(const struct validity_range *range, float slope, float value)
{
    if (!isfinite(value))
        return -INFINITY;
    const float width = slope * (range->upper - range->lower);
    return log_sigmoid(slope * (range->upper - value)) +
           log_sigmoid(slope * (value - range->lower)) + (width < 20 ? logf(-expm1f(-width)) : 0);
}
