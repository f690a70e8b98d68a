/* The law that a network's outputs stand for: log(RUL + shift) is logistic. Its likelihood is exact
 * for censored lives, and its gradient is bounded however wrong a prediction is.
 *
 * Here RUL is in units of the model's scale, except where knots are concerned. */
#pragma once

#include <stddef.h>

#include "core/rul/prediction.h"

#define DISTRIBUTION_SHIFT 0.15F
#define DISTRIBUTION_OUTPUTS 2
#define DISTRIBUTION_TAIL 0.05       /* the share beyond each bound */
#define DISTRIBUTION_BOUND 2.944439F /* spreads from the median to the 95% quantile: log 19 */

struct distribution {
    float location, spread;
};

/* RUL on the scale of `location`, and back. */
float distribution_position(float rul);
float distribution_rul(float position);

/* The position of a failure one step ago. A running asset's RUL lies above it. */
float distribution_floor(float scale);

/* The position of the 5% quantile, where that would be `reach` below the median but for the floor.
 * What the lower half of the law has below the floor is shared out over the rest of that half. */
float distribution_lower(float location, float reach, float floor);

/* outputs: [count, DISTRIBUTION_OUTPUTS]. laws: [count]. */
void distribution_from_outputs(const float *outputs, size_t count, struct distribution *laws);

/* The negative log likelihood of RUL being at `position` or, if `censored`, beyond it. Sets the
 * gradient of the outputs. */
float distribution_loss(const float *outputs, float position, bool censored, float *d_outputs);

/* The mean of RUL cut off at `cap`, which may be infinite. */
float distribution_mean(struct distribution law, float cap);

/* The probability that RUL is at most `steps`. Each side of the median has its own spread, so that
 * the curve passes through all three quantiles. It rises from 0 at the floor. */
double distribution_cdf(const float knots[PREDICTION_KNOTS], double steps);
