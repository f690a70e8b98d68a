#include "core/hme/life_mixture.h"

#include <math.h>
#include <string.h>

#include "core/rul/distribution.h"

/* With this many failures, the gate and the validity ranges count alike. */
#define EVEN_FAILURES 3.0F
#define LEAST_FAVOUR 1e-3
#define MOST_FAVOUR 4
#define NORMAL_BOUND 1.645 /* standard deviations from the median to the 5% quantile */
#define LEAST_WEIGHT 1e-4F
#define LEAST_STEPS 1e-3
#define MOST_STEPS 1e15
#define MEAN_SLICES 10
#define MOST_ROUNDS 60
#define TOLERANCE 1e-5
#define ROW_FLOATS (HME_INPUTS + 1 + HME_EXPERTS + 2)

static const double levels[] = {[KNOT_LOWER] = 0.05, [KNOT_MEDIAN] = 0.5, [KNOT_UPPER] = 0.95};

struct hme_shape life_mixture_shape(const struct hme_shape *stated, bool gate_stated, size_t *lstm)
{
    struct hme_shape shape = *stated;
    *lstm = 0;
    while (*lstm < shape.experts && !shape.expert[*lstm].learned)
        ++*lstm;
    if (*lstm == shape.experts)
        shape.expert[shape.experts++] = (struct hme_expert){0};
    shape.expert[*lstm].known = true;
    shape.expert[*lstm].learned = false;
    if (!gate_stated)
        shape.gate.inputs = 0;
    shape.gate.input[shape.gate.inputs++] = (uint8_t)shape.inputs++;
    return shape;
}

/* A law's RUL before the cap. */
static float law_rul(const struct life_step *step, size_t expert)
{
    return hme_clamp(step->stated.known[expert], step->stated.limits);
}

/* A law's life is log-logistic about age + RUL, and the asset has outlived its present age. */
struct survivor {
    double age, log_life, steepness;
    double hazard_so_far; /* cumulative */
};

static double softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double law_life(const struct life_step *step, size_t expert)
{
    return fmax((double)(step->age > 0 ? step->age : 0) + law_rul(step, expert), LEAST_STEPS);
}

static struct survivor survivor(const struct life_mixture *mixture, const struct life_step *step,
                                size_t expert)
{
    struct survivor law = {.age = step->age > 0 ? step->age : 0};
    law.log_life = log(law_life(step, expert));
    law.steepness = M_PI / sqrt(3) / mixture->spread[expert];
    law.hazard_so_far = softplus(law.steepness * (log(law.age) - law.log_life));
    return law;
}

static double survivor_cdf(const struct survivor *law, double steps)
{
    const double log_odds = law->steepness * (log(law->age + steps) - law->log_life);
    return -expm1(law->hazard_so_far - softplus(log_odds));
}

static double survivor_quantile(const struct survivor *law, double level)
{
    const double hazard = law->hazard_so_far - log1p(-level);
    const double log_odds = hazard + log(-expm1(-hazard));
    return fmin(fmax(exp(law->log_life + log_odds / law->steepness) - law->age, 0), MOST_STEPS);
}

/* Alone, a law gives its own value. Beside the LSTM it gives what that does, the mean of RUL under
 * the cap: an asset that has outlived its law still has some life ahead. */
static float law_value(const struct life_mixture *mixture, const struct life_step *step,
                       size_t expert)
{
    if (!step->lstm || isnan(law_rul(step, expert)))
        return law_rul(step, expert);
    const struct survivor law = survivor(mixture, step, expert);
    double sum = 0;
    for (int slice = 0; slice < MEAN_SLICES; slice++)
        sum += fmin(survivor_quantile(&law, (slice + 0.5) / MEAN_SLICES), mixture->cap);
    return (float)(sum / MEAN_SLICES);
}

static void fill_row(const struct life_mixture *mixture, const struct life_step *step, float rul,
                     float *row)
{
    const struct hme_shape *shape = &mixture->hme->shape;
    const struct prediction *lstm = step->lstm;
    float *known = row + shape->inputs + 1, *limits = known + shape->experts;
    memcpy(row, step->stated.inputs, (shape->inputs - 1) * sizeof *row);
    /* What the gate knows of the LSTM does not hold for readings unlike the training data. */
    row[shape->inputs - 1] = lstm && !lstm->out_of_range ? lstm->rul : NAN;
    row[shape->inputs] = at_most(rul, mixture->cap);
    for (size_t j = 0; j < shape->experts; j++) {
        const float value = j != mixture->lstm ? law_value(mixture, step, j)
                            : lstm             ? lstm->rul
                                               : NAN;
        known[j] = clamp(value, 0, mixture->cap);
    }
    /* An unknown limit silences the laws, and leaves the LSTM as it is. */
    const bool limited = step->stated.limits[0] <= step->stated.limits[1];
    limits[0] = limited ? clamp(step->stated.limits[0], 0, mixture->cap) : 0;
    limits[1] = limited ? clamp(step->stated.limits[1], 0, mixture->cap) : mixture->cap;
}

void life_mixture_sample(const struct life_mixture *mixture, const struct life_step *step,
                         float rul, struct hme_samples *samples)
{
    fill_row(mixture, step, rul, hme_sample(samples, samples->count));
    /* An expert that sits at the cap together with the truth would seem to have no variance. */
    samples->count += rul < mixture->cap;
}

void life_mixture_temper(struct life_mixture *mixture, size_t failures)
{
    *mixture->hme->doubt = EVEN_FAILURES / (EVEN_FAILURES + (float)failures);
}

/* The experts' distributions with their weights. */
struct blend {
    size_t laws;
    struct survivor law[HME_EXPERTS];
    double weight[HME_EXPERTS], total;
    double lstm_weight;
    const float *lstm_knots;
};

/* How far the log odds of failing within expm1(position) steps lie above `wanted`. On these scales
 * the curve is nearly straight. */
static double blend_excess(const struct blend *blend, double position, double wanted)
{
    const double steps = expm1(position);
    double mass = blend->lstm_weight > 0
                      ? blend->lstm_weight * distribution_cdf(blend->lstm_knots, steps)
                      : 0;
    for (size_t j = 0; j < blend->laws; j++)
        mass += blend->weight[j] * survivor_cdf(&blend->law[j], steps);
    const double share = fmin(fmax(mass / (blend->total + blend->lstm_weight), 1e-4), 1 - 1e-4);
    return log(share / (1 - share)) - wanted;
}

/* By false position (the Illinois kind), between the experts' own quantiles. */
static double blend_quantile(const struct blend *blend, enum prediction_knot knot)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t j = 0; j < blend->laws + (blend->lstm_weight > 0); j++) {
        const double own = j < blend->laws ? survivor_quantile(&blend->law[j], levels[knot])
                                           : fmax(blend->lstm_knots[knot], 0);
        low = fmin(low, own);
        high = fmax(high, own);
    }
    if (low == high)
        return low;
    const double wanted = log(levels[knot] / (1 - levels[knot]));
    double older = log1p(low), older_excess = blend_excess(blend, older, wanted);
    double newer = log1p(high), excess = blend_excess(blend, newer, wanted);
    if (older_excess >= 0 || excess <= 0)
        return older_excess >= 0 ? low : high;
    for (int round = 0; round < MOST_ROUNDS && fabs(excess) > TOLERANCE; round++) {
        const double next = newer - excess * (newer - older) / (excess - older_excess);
        const double next_excess = blend_excess(blend, next, wanted);
        const bool crossed = (next_excess < 0) != (excess < 0);
        older = crossed ? newer : older;
        older_excess = crossed ? excess : older_excess / 2;
        newer = next;
        excess = next_excess;
    }
    return expm1(newer);
}

/* The shift that makes the two sides alike, as they are for a law alone that is not yet due. */
static float natural_shift(const float *knots)
{
    const double lower = knots[KNOT_LOWER], median = knots[KNOT_MEDIAN], upper = knots[KNOT_UPPER];
    const double skew = lower + upper - 2 * median, most = 100 * upper;
    const double shift = skew > 0 ? fmin((median * median - lower * upper) / skew, most) : most;
    return (float)fmax(shift, LEAST_STEPS);
}

static void set_distribution(struct blend *blend, float cap, struct prediction *prediction)
{
    float knots[PREDICTION_KNOTS];
    for (enum prediction_knot knot = KNOT_LOWER; knot <= KNOT_UPPER; knot++)
        knots[knot] = (float)blend_quantile(blend, knot);
    knots[KNOT_LOWER] = at_most(knots[KNOT_LOWER], prediction->rul);
    knots[KNOT_UPPER] = at_least(knots[KNOT_UPPER], prediction->rul);
    knots[KNOT_SHIFT] = natural_shift(knots);
    memcpy(prediction->knots, knots, sizeof knots);
    prediction->lower = knots[KNOT_LOWER];
    prediction->upper = knots[KNOT_UPPER] < cap ? knots[KNOT_UPPER] : NAN;
}

/* The gate cannot see how sure the LSTM is at this step, so each law is also weighed against it by
 * their variances. The LSTM's is that of its early side, which vanishes with RUL: a law cannot
 * talk away a failure that the sensors show. And the more failures the LSTM has seen, the more of
 * the law it has learned for itself. */
static float favour_law(const struct life_mixture *mixture, const struct life_step *step,
                        size_t expert)
{
    const float *knots = step->lstm->knots;
    const double failures = EVEN_FAILURES / *mixture->hme->doubt - EVEN_FAILURES;
    const double lstm = (knots[KNOT_MEDIAN] - knots[KNOT_LOWER]) / NORMAL_BOUND;
    const double law = mixture->spread[expert] * law_life(step, expert);
    const double odds = pow(lstm / law, 2) / (1 + failures);
    return (float)log(fmin(fmax(odds, LEAST_FAVOUR), MOST_FAVOUR));
}

void life_mixture_predict(const struct life_mixture *mixture, const struct life_step *step,
                          struct prediction *prediction, struct hme_answer *answer)
{
    const struct hme_shape *shape = &mixture->hme->shape;
    float row[ROW_FLOATS];
    fill_row(mixture, step, NAN, row);
    struct hme_case input =
        hme_sample_case(&(struct hme_samples){shape->inputs, shape->experts, 1, row}, 0);
    float favour[HME_EXPERTS] = {0};
    for (size_t j = 0; step->lstm && j < shape->experts; j++)
        favour[j] = j == mixture->lstm ? 0 : favour_law(mixture, step, j);
    input.favour = favour;
    hme_predict(mixture->hme, &input, answer);

    *prediction = step->lstm ? *step->lstm : (struct prediction){.knowledge_only = true};
    struct blend blend = {.lstm_weight = answer->weights[mixture->lstm],
                          .lstm_knots = prediction->knots};
    float validity = 0;
    for (size_t j = 0; j < shape->experts; j++) {
        if (j == mixture->lstm)
            continue;
        validity += answer->validities[j];
        if (answer->weights[j] < LEAST_WEIGHT && answer->validities[j] < HME_LEAST_VALIDITY)
            continue;
        blend.law[blend.laws] = survivor(mixture, step, j);
        prediction->law_life += answer->weights[j] * (float)law_life(step, j);
        blend.weight[blend.laws++] = answer->weights[j];
        blend.total += answer->weights[j];
    }
    if (isnan(answer->value)) {
        prediction->rul = prediction->lower = prediction->upper = NAN;
        prediction->out_of_range = true;
        return;
    }
    /* The LSTM itself says whether it is near its data. */
    answer->confidence =
        hme_confidence(validity, prediction->out_of_range ? 0 : answer->validities[mixture->lstm]);
    prediction->rul = answer->value;
    prediction->knowledge_share = (float)(blend.total / (blend.total + blend.lstm_weight));
    if (blend.total > 0)
        prediction->law_life /= (float)blend.total;
    if (blend.laws) {
        set_distribution(&blend, mixture->cap, prediction);
    } else {
        prediction->lower = at_most(prediction->lower, prediction->rul);
        prediction->upper = at_least(prediction->upper, prediction->rul);
    }
}
