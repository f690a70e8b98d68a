/* Makes the 90% interval hold, by stretching each side of the network's law until lives that it
 * did not train on fall outside as rarely as they should. The stretch varies with the median. */
#pragma once

#include <stddef.h>

#include "core/rul/distribution.h"

#define CALIBRATION_NODES 5
/* With fewer, a side is never made narrower than the network has it. */
#define CALIBRATION_ENOUGH_FAILURES 20

struct calibration {
    float below[CALIBRATION_NODES], above[CALIBRATION_NODES];
    float floor; /* from distribution_floor */
};

/* One step of a failed life that was held out. */
struct outcome {
    struct distribution law;
    float rul; /* in units of the scale */
    float age; /* in steps, as the baseline has it; calibration does not read it */
};

/* `failures` is how many lives the outcomes come from: with few, the interval is made wider.
 * `cap` is in units of the scale, and may be infinite. */
struct calibration calibration_fit(const struct outcome *outcomes, size_t count, size_t failures,
                                   float cap, float floor);

/* The positions of the 5% and 95% quantiles. */
void calibration_bounds(const struct calibration *calibration, struct distribution law,
                        float *lower, float *upper);

/* The RUL, in units of the scale, up to which predictions err by no more than `tolerance`; at
 * least `least`, and infinite if they never do. */
float calibration_horizon(const struct outcome *outcomes, size_t count, float tolerance,
                          float least);
