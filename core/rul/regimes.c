#include "core/rul/regimes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/nn/activation.h"
#include "core/nn/dense.h"

#define MOST_SURPRISE 32.F    /* of one sensor at the gate, so that no sensor decides alone */
#define LEAST_GATE_WIDTH 0.02 /* of a sensor's deviation over all regimes */
/* An expert measures in the scatter of healthy assets, so that the first signs of wear are not lost
 * beside the last, and grows as a square root far from health. */
#define HEALTHY_DEVIATION 0.6
#define LEAST_UNIT 0.25 /* of the deviation over whole lives */
#define LINEAR_REACH 5.F
#define FULL_REACH 50.F
#define HEALTHY_PROGRESS 0.3F
#define WORN_PROGRESS 0.8F
#define LEAST_WEAR 1e-3
#define RANGE_MARGIN 0.5F /* of a regime's range */
#define RIDGE 0.02

VECTORISED static void add_evidence(const struct regimes *regimes, const float *values,
                                    float *restrict logits)
{
    float sums[MOST_REGIMES]; /* unlike `logits`, they stay in a register */
    memcpy(sums, logits, sizeof sums);
    for (size_t i = 0; i < regimes->sensors; i++) {
        const struct sensor_profile *profile = &regimes->profiles[i];
        const float value = clamp(values[i], -1e30F, 1e30F);
        if (isnan(value))
            continue;
#pragma GCC unroll 1
        for (size_t r = 0; r < MOST_REGIMES; r++) {
            const float distance = (value - profile->mean[r]) * profile->sharpness[r];
            sums[r] +=
                at_least(profile->log_sharpness[r] - distance * distance / 2, -MOST_SURPRISE);
        }
    }
    memcpy(logits, sums, sizeof sums);
}

size_t regimes_gate(const struct regimes *regimes, const float *values,
                    float posterior[MOST_REGIMES])
{
    memcpy(posterior, regimes->log_prior, sizeof regimes->log_prior);
    if (regimes->count > 1)
        add_evidence(regimes, values, posterior);
    /* Mostly there is no doubt, and then no need of exponentials. */
    const size_t best = vector_largest(posterior, regimes->count);
    size_t ruled_out = 0;
    for (size_t r = 0; r < regimes->count; r++)
        ruled_out += posterior[r] - posterior[best] < -SOFTMAX_REACH;
    if (ruled_out + 1 == regimes->count) {
        memset(posterior, 0, MOST_REGIMES * sizeof *posterior);
        posterior[best] = 1;
    } else {
        softmax_forward(posterior, 1, regimes->count, 1);
    }
    return best;
}

VECTORISED static void compress(float *standard, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const float value = clamp(standard[i], -FULL_REACH, FULL_REACH);
        standard[i] = value / sqrtf(sqrtf(1 + value * value * (1 / (LINEAR_REACH * LINEAR_REACH))));
    }
}

void regimes_standardise(const struct regimes *regimes, const float *values, const float *posterior,
                         float *standard)
{
    memset(standard, 0, regimes->sensors * sizeof *standard);
    for (size_t r = 0; r < regimes->count; r++)
        for (size_t i = 0; posterior[r] > 0 && i < regimes->sensors; i++) {
            const struct sensor_profile *profile = &regimes->profiles[i];
            const float value = clamp(values[i], profile->low[r], profile->high[r]);
            standard[i] += posterior[r] * (value - profile->healthy[r]) * profile->scale[r];
        }
    compress(standard, regimes->sensors);
}

void regimes_rescale(const struct regimes *regimes, const float *values, size_t regime,
                     float *scaled)
{
    for (size_t i = 0; i < regimes->sensors; i++) {
        const struct sensor_profile *profile = &regimes->profiles[i];
        const float value = isnan(values[i])
                                ? profile->mean[regime]
                                : clamp(values[i], profile->low[regime], profile->high[regime]);
        scaled[i] = (value - profile->middle) * profile->range_scale;
    }
}

bool regimes_in_range(const struct regimes *regimes, const float *values, size_t regime)
{
    for (size_t i = 0; i < regimes->sensors; i++)
        if (values[i] < regimes->profiles[i].low[regime] ||
            values[i] > regimes->profiles[i].high[regime])
            return false;
    return true;
}

float regimes_blindness(const struct regimes *regimes, const float *values)
{
    float lost = 0;
    for (size_t i = 0; i < regimes->sensors; i++)
        lost += isnan(values[i]) ? regimes->profiles[i].wear : 0;
    return at_most(lost * lost * lost * lost, 1);
}

float regimes_healthy(const struct regimes *regimes, size_t sensor, const float *posterior)
{
    return vector_dot(regimes->profiles[sensor].healthy, posterior, regimes->count);
}

static void fit_profile(struct regimes *regimes, const struct sample *sample, const uint8_t *labels,
                        size_t sensor)
{
    struct moments all[MOST_REGIMES] = {0}, early[MOST_REGIMES] = {0};
    for (size_t row = 0; row < sample->rows; row++) {
        const float value = sample->values[row * sample->sensors + sensor];
        if (labels[row] == NO_CLUSTER || isnan(value))
            continue;
        moments_add(&all[labels[row]], value);
        if (sample->progress[row] < HEALTHY_PROGRESS)
            moments_add(&early[labels[row]], value);
    }
    const struct sensor_summary *summary = &sample->summaries[sensor];
    struct sensor_profile *profile = &regimes->profiles[sensor];
    *profile = (struct sensor_profile){0};
    for (size_t r = 0; r < regimes->count; r++) {
        const bool seen = all[r].count > 1;
        const double deviation = seen ? moments_deviation(&all[r]) : summary->deviation;
        profile->mean[r] = seen ? (float)all[r].mean : summary->mean;
        profile->healthy[r] = early[r].count > 0 ? (float)early[r].mean : profile->mean[r];
        profile->low[r] = profile->high[r] = profile->mean[r];
        if (deviation > 1e-7 * fabsf(profile->mean[r]) + 1e-30)
            profile->scale[r] =
                (float)(1 / fmax(moments_deviation(&early[r]) / HEALTHY_DEVIATION,
                                 deviation * (summary->few_valued ? 1 : LEAST_UNIT)));
        if (summary->deviation > 1e-30) {
            /* A flag that is rarely raised in one regime is no proof of another. */
            const double least = summary->few_valued ? 10 * LEAST_GATE_WIDTH : LEAST_GATE_WIDTH;
            const double width = fmax(deviation / summary->deviation, least);
            profile->sharpness[r] = (float)(1 / (width * summary->deviation));
            profile->log_sharpness[r] = (float)-log(width);
        }
    }
}

/* The prior's largest share goes to the most frequent regime, and so on down. */
static void fit_prior(struct regimes *regimes, const struct sample *sample, const uint8_t *labels,
                      const float *prior)
{
    float shares[MOST_REGIMES] = {0}, stated[MOST_REGIMES];
    for (size_t row = 0; row < sample->rows; row++)
        if (labels[row] != NO_CLUSTER)
            shares[labels[row]] += 1 / (float)sample->rows;
    memcpy(stated, prior ? prior : shares, regimes->count * sizeof *stated);
    memset(regimes->log_prior, 0, sizeof regimes->log_prior);
    for (size_t i = 0; i < regimes->count; i++) {
        const size_t regime = vector_largest(shares, regimes->count);
        const size_t share = vector_largest(stated, regimes->count);
        regimes->log_prior[regime] = logf(at_least(stated[share], 1e-6F));
        shares[regime] = stated[share] = -1;
    }
}

static void widen_ranges(struct sensor_profile *profile, size_t count,
                         const struct sensor_summary *summary)
{
    float low = INFINITY, high = -INFINITY;
    for (size_t r = 0; r < count; r++) {
        low = at_most(low, profile->low[r]);
        high = at_least(high, profile->high[r]);
    }
    profile->middle = (low + high) / 2;
    profile->range_scale = high - low > 1e-30F ? 2 / (high - low) : 0;
    for (size_t r = 0; r < count; r++) {
        /* A value that never moved in training may move by a hundredth. */
        const float least = high > low ? 0.02F * (high - low) : 0.01F * fabsf(high);
        const float margin = at_least(RANGE_MARGIN * (profile->high[r] - profile->low[r]), least);
        profile->low[r] -= margin;
        profile->high[r] += margin;
        if (!summary->seen) {
            profile->low[r] = summary->least;
            profile->high[r] = summary->most;
        }
    }
}

static void fit_ranges(struct regimes *regimes, const struct sample *sample,
                       const struct life *lives, size_t life_count)
{
    for (const struct life *life = lives; life < lives + life_count; life++)
        for (size_t step = 0; step < life->steps; step++) {
            const float *values = life->values + step * regimes->sensors;
            float posterior[MOST_REGIMES];
            const size_t r = regimes_gate(regimes, values, posterior);
            for (size_t i = 0; i < regimes->sensors; i++) {
                struct sensor_profile *profile = &regimes->profiles[i];
                if (!sample_admits(&sample->summaries[i], values[i]))
                    continue;
                profile->low[r] = at_most(profile->low[r], values[i]);
                profile->high[r] = at_least(profile->high[r], values[i]);
            }
        }
    for (size_t i = 0; i < regimes->sensors; i++)
        widen_ranges(&regimes->profiles[i], regimes->count, &sample->summaries[i]);
}

/* Gauss-Jordan elimination in place, which a positive definite matrix needs no pivoting for. */
static void invert(float *matrix, size_t size)
{
    for (size_t k = 0; k < size; k++) {
        float *pivot_row = matrix + k * size;
        const float pivot = pivot_row[k];
        pivot_row[k] = 1;
        for (size_t i = 0; i < size; i++)
            pivot_row[i] /= pivot;
        for (float *row = matrix; row < matrix + size * size; row += size) {
            if (row == pivot_row)
                continue;
            const float factor = row[k];
            row[k] = 0;
            vector_add(row, pivot_row, -factor, size);
        }
    }
}

/* standard: [rows, sensors]. */
static void standardise_sample(const struct regimes *regimes, const struct sample *sample,
                               float *standard)
{
    for (size_t at = 0; at < sample->rows * sample->sensors; at += sample->sensors) {
        float posterior[MOST_REGIMES];
        regimes_gate(regimes, sample->values + at, posterior);
        regimes_standardise(regimes, sample->values + at, posterior, standard + at);
    }
}

/* A sensor shows wear by lying further from health, to either side, late in life than early. */
static void fit_wear(struct regimes *regimes, const struct sample *sample, const float *standard)
{
    float total = 0;
    for (size_t i = 0; i < regimes->sensors; i++) {
        struct moments early = {0}, late = {0};
        for (size_t row = 0; row < sample->rows; row++) {
            const float value = standard[row * sample->sensors + i], at = sample->progress[row];
            if (!isnan(value) && (at < HEALTHY_PROGRESS || at > WORN_PROGRESS))
                moments_add(at < HEALTHY_PROGRESS ? &early : &late, value * value);
        }
        total += regimes->profiles[i].wear = (float)fmax(late.mean - early.mean, LEAST_WEAR);
    }
    for (size_t i = 0; i < regimes->sensors; i++)
        regimes->profiles[i].wear /= total;
}

/* Overwrites `standard`. */
static void fit_regression(struct regimes *regimes, const struct sample *sample, float *standard)
{
    const size_t sensors = regimes->sensors;
    for (size_t i = 0; i < sample->rows * sensors; i++)
        standard[i] = isnan(standard[i]) ? 0 : standard[i] / sqrtf((float)sample->rows);
    float *matrix = memset(regimes->regression, 0, sensors * sensors * sizeof *matrix);
    matrix_add_outer(sample->rows, sensors, sensors, standard, standard, matrix);
    for (size_t i = 0; i < sensors; i++)
        matrix[i * sensors + i] += (float)(RIDGE + (double)sensors / (double)sample->rows);
    invert(matrix, sensors);
    for (size_t i = 0; i < sensors; i++) {
        const float own = matrix[i * sensors + i];
        for (size_t other = 0; other < sensors; other++)
            matrix[i * sensors + other] *= other == i ? 0 : -1 / own;
    }
}

bool regimes_fit(struct regimes *regimes, const struct sample *sample, const struct life *lives,
                 size_t life_count, size_t wanted, const float *prior)
{
    uint8_t *labels = malloc(sample->rows);
    float *standard = calloc(sample->rows * sample->sensors, sizeof *standard);
    regimes->count = labels && standard ? clusters_find(sample, wanted, labels) : 0;
    if (regimes->count) {
        for (size_t i = 0; i < regimes->sensors; i++)
            fit_profile(regimes, sample, labels, i);
        fit_prior(regimes, sample, labels, prior);
        fit_ranges(regimes, sample, lives, life_count);
        standardise_sample(regimes, sample, standard);
        fit_wear(regimes, sample, standard);
        fit_regression(regimes, sample, standard);
    }
    free(labels);
    free(standard);
    return regimes->count > 0;
}
