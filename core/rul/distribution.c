#include "core/rul/distribution.h"

#include <math.h>

#include "core/nn/activation.h"

/* The logarithm of the spread stays within this reach of its middle. */
#define SPREAD_MIDDLE (-2.3F)
#define SPREAD_REACH 2.5F
#define DEEPEST_FLOOR 15 /* in spreads, beyond which the law has nothing below it */

float distribution_position(float rul)
{
    return logf(at_least(rul, 0) + DISTRIBUTION_SHIFT);
}

float distribution_rul(float position)
{
    return expf(clamp(position, -12, 20)) - DISTRIBUTION_SHIFT;
}

float distribution_floor(float scale)
{
    return logf(at_least(DISTRIBUTION_SHIFT - 1 / scale, 1e-6F));
}

float distribution_lower(float location, float reach, float floor)
{
    const float spread = reach / DISTRIBUTION_BOUND, depth = (location - floor) / spread;
    if (!(depth > 0 && depth < DEEPEST_FLOOR))
        return depth > 0 ? location - reach : location;
    const float tail = (float)DISTRIBUTION_TAIL;
    const float share = tail + (1 - 2 * tail) * fast_sigmoid(-depth);
    return location + spread * logf(share / (1 - share));
}

VECTORISED static void from_outputs(const float *restrict outputs, size_t count,
                                    struct distribution *restrict laws)
{
    for (size_t i = 0; i < count; i++, outputs += DISTRIBUTION_OUTPUTS) {
        laws[i].location = outputs[0];
        laws[i].spread =
            fast_exp(SPREAD_MIDDLE + SPREAD_REACH * fast_tanh(outputs[1] / SPREAD_REACH));
    }
}

void distribution_from_outputs(const float *outputs, size_t count, struct distribution *laws)
{
    from_outputs(outputs, count, laws);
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

/* The RUL at the middle of each decile. The rest of the vector is of no use. */
VECTORISED static void deciles_of(struct distribution law, float cap, float *restrict ruls)
{
    static const float logits[VECTOR_FLOATS] = {
        -DISTRIBUTION_BOUND, -1.7346011F, -1.0986123F, -0.6190392F, -0.2006707F,
        0.2006707F,          0.6190392F,  1.0986123F,  1.7346011F,  DISTRIBUTION_BOUND};
    const float location = clamp(law.location, -12, 20), spread = at_most(law.spread, 7);
#pragma GCC unroll 1
    for (size_t i = 0; i < VECTOR_FLOATS; i++)
        ruls[i] = clamp(fast_exp(location + spread * logits[i]) - DISTRIBUTION_SHIFT, 0, cap);
}

float distribution_mean(struct distribution law, float cap)
{
    float ruls[VECTOR_FLOATS], sum = 0;
    deciles_of(law, cap, ruls);
    for (size_t i = 0; i < 5; i++)
        sum += ruls[i] + ruls[9 - i];
    return sum / 10;
}

static double logistic_through(const float knots[PREDICTION_KNOTS], double steps)
{
    const double shift = knots[KNOT_SHIFT], median = knots[KNOT_MEDIAN] + shift;
    const double distance = log(fmax(steps + shift, 0) / median);
    const double reach =
        fabs(log((knots[distance < 0 ? KNOT_LOWER : KNOT_UPPER] + shift) / median));
    return 1 / (1 + exp(-DISTRIBUTION_BOUND * distance / fmax(reach, 1e-9)));
}

double distribution_cdf(const float knots[PREDICTION_KNOTS], double steps)
{
    if (steps < 0)
        return 0;
    const double share = logistic_through(knots, steps);
    if (steps >= knots[KNOT_LOWER])
        return share;
    const double past = logistic_through(knots, -1);
    const double tail = logistic_through(knots, knots[KNOT_LOWER]);
    return past < share ? tail * (share - past) / (tail - past) : 0;
}
