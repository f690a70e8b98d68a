#include "core/rul/distribution.h"

#include <math.h>

#include "core/nn/activation.h"

/* The logarithm of the spread stays within this reach of its middle. */
#define SPREAD_MIDDLE (-2.3F)
#define SPREAD_REACH 2.5F

float distribution_position(float rul)
{
    return logf(at_least(rul, 0) + DISTRIBUTION_SHIFT);
}

float distribution_rul(float position)
{
    return expf(clamp(position, -12, 20)) - DISTRIBUTION_SHIFT;
}

struct distribution distribution_from_outputs(const float *outputs)
{
    return (struct distribution){
        outputs[0], expf(SPREAD_MIDDLE + SPREAD_REACH * fast_tanh(outputs[1] / SPREAD_REACH))};
}

float distribution_loss(const float *outputs, float position, bool censored, float *d_outputs)
{
    const float squashed = fast_tanh(outputs[1] / SPREAD_REACH);
    const float log_spread = SPREAD_MIDDLE + SPREAD_REACH * squashed;
    const float sharpness = expf(-log_spread);
    const float error = (position - outputs[0]) * sharpness;
    const float below = fast_sigmoid(error);
    const float softplus = at_least(error, 0) - logf(error > 0 ? below : 1 - below);
    const float d_error = censored ? below : 2 * below - 1;
    d_outputs[0] = -d_error * sharpness;
    d_outputs[1] = (!censored - d_error * error) * (1 - squashed * squashed);
    return censored ? softplus : 2 * softplus - error + log_spread;
}

float distribution_mean(struct distribution law, float cap)
{
    /* The logits of 55%, 65%, ... 95%: with their mirror images, the middles of ten deciles. */
    static const float logits[] = {0.2006707F, 0.6190392F, 1.0986123F, 1.7346011F,
                                   DISTRIBUTION_BOUND};
    const float median = distribution_rul(law.location) + DISTRIBUTION_SHIFT;
    float sum = 0;
    for (size_t i = 0; i < sizeof logits / sizeof *logits; i++) {
        const float factor = expf(at_most(law.spread * logits[i], 20));
        sum += clamp(median * factor - DISTRIBUTION_SHIFT, 0, cap) +
               clamp(median / factor - DISTRIBUTION_SHIFT, 0, cap);
    }
    return sum / 10;
}

double distribution_cdf(const float knots[PREDICTION_KNOTS], double steps)
{
    const double shift = knots[KNOT_SHIFT], median = knots[KNOT_MEDIAN] + shift;
    if (steps < 0)
        return 0;
    const double distance = log((steps + shift) / median);
    const double reach =
        fabs(log((knots[distance < 0 ? KNOT_LOWER : KNOT_UPPER] + shift) / median));
    return 1 / (1 + exp(-DISTRIBUTION_BOUND * distance / fmax(reach, 1e-9)));
}
