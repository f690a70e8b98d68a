#include "core/nn/adamw.h"

#include <math.h>

#include "core/nn/vector.h"

#define MEAN_MEMORY 0.9F
#define SQUARE_MEMORY 0.999F
#define WARM_UP_SHARE 0.15

VECTORISED static void update(const struct adamw *optimiser, float rate, float scale,
                              float *restrict parameters, float *restrict gradient)
{
    const size_t count = optimiser->count;
    float *restrict mean = optimiser->moments, *restrict square = optimiser->moments + count;
    const float stride = rate / (1 - powf(MEAN_MEMORY, (float)optimiser->updates));
    const float unbias = 1 / (1 - powf(SQUARE_MEMORY, (float)optimiser->updates));
    const float kept = 1 - rate * optimiser->decay;
    for (size_t i = 0; i < count; i++) {
        const float slope = gradient[i] * scale;
        mean[i] = MEAN_MEMORY * mean[i] + (1 - MEAN_MEMORY) * slope;
        square[i] = SQUARE_MEMORY * square[i] + (1 - SQUARE_MEMORY) * slope * slope;
        parameters[i] =
            parameters[i] * kept - stride * mean[i] / (sqrtf(square[i] * unbias) + 1e-8F);
        gradient[i] = 0;
    }
}

bool adamw_update(struct adamw *optimiser, float rate, float *parameters, float *gradient)
{
    const float norm = sqrtf(vector_dot(gradient, gradient, optimiser->count));
    if (!isfinite(norm))
        return false;
    const bool clipped = optimiser->most_norm > 0 && norm > optimiser->most_norm;
    optimiser->updates++;
    update(optimiser, rate, clipped ? optimiser->most_norm / norm : 1, parameters, gradient);
    return true;
}

float one_cycle(double done)
{
    if (done < WARM_UP_SHARE)
        return (float)(0.04 + 0.96 * done / WARM_UP_SHARE);
    return (float)(0.5 + 0.5 * cos(M_PI * (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE)));
}
