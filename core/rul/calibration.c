#include "core/rul/calibration.h"

#include <math.h>

#include "core/nn/vector.h"

#define ROUNDS 24
/* As positions. The nodes are at RULs of 0.15, 0.3, 0.52, 0.85 and 1.34. */
#define FIRST_NODE (-1.2F)
#define NODE_SPACING 0.4F
#define BANDS 4
#define LEAST_BAND_COVERAGE 0.875
#define LOWERING 1.015F
#define LOWERING_ROUNDS 24
#define HORIZON_BINS 40
#define HORIZON_BIN 0.1F

struct place {
    size_t node; /* and the one after it */
    float share; /* of the latter */
};

static struct place place_of(struct distribution law)
{
    const float at = clamp((law.location - FIRST_NODE) / NODE_SPACING, 0, CALIBRATION_NODES - 1);
    const size_t node = (size_t)at_most(at, CALIBRATION_NODES - 2);
    return (struct place){node, at - (float)node};
}

static float reach(const float *stretch, struct distribution law)
{
    const struct place place = place_of(law);
    return DISTRIBUTION_BOUND * law.spread *
           (stretch[place.node] + place.share * (stretch[place.node + 1] - stretch[place.node]));
}

void calibration_bounds(const struct calibration *calibration, struct distribution law,
                        float *lower, float *upper)
{
    *lower = distribution_lower(law.location, reach(calibration->below, law), calibration->floor);
    *upper = law.location + reach(calibration->above, law);
}

/* Moves each node's stretch until its share of misses on one side is DISTRIBUTION_TAIL. Bounds
 * beyond the cap are never shown, so they do not count. */
static void fit_side(struct calibration *calibration, float side, const struct outcome *outcomes,
                     size_t count, float cap)
{
    float *stretch = side < 0 ? calibration->below : calibration->above;
    const float cap_position = distribution_position(cap);
    for (size_t round = 0; round < ROUNDS; round++) {
        double excess[CALIBRATION_NODES] = {0}, rows[CALIBRATION_NODES] = {0};
        for (const struct outcome *at = outcomes; at < outcomes + count; at++) {
            float lower, upper;
            calibration_bounds(calibration, at->law, &lower, &upper);
            const float bound = side < 0 ? lower : upper;
            if (bound >= cap_position)
                continue;
            const struct place place = place_of(at->law);
            const double miss =
                (side * (distribution_position(at->rul) - bound) > 0) - DISTRIBUTION_TAIL;
            excess[place.node] += miss * (1 - place.share);
            rows[place.node] += 1 - place.share;
            excess[place.node + 1] += miss * place.share;
            rows[place.node + 1] += place.share;
        }
        for (size_t node = 0; node < CALIBRATION_NODES; node++) {
            const double pull =
                excess[node] / (rows[node] + 0.01 * (double)count + 1) / DISTRIBUTION_TAIL;
            stretch[node] = clamp(stretch[node] * expf(0.2F * at_most((float)pull, 1)), 0.25F, 50);
        }
    }
}

/* The coverage among steps whose true RUL is in the last band below the cap. */
static double top_band_coverage(const struct calibration *calibration,
                                const struct outcome *outcomes, size_t count, float cap)
{
    size_t rows = 0, covered = 0;
    for (const struct outcome *at = outcomes; at < outcomes + count; at++) {
        if (at->rul >= cap || at->rul < cap * (BANDS - 1) / BANDS)
            continue;
        float lower, upper;
        calibration_bounds(calibration, at->law, &lower, &upper);
        const float truth = distribution_position(at->rul);
        rows++;
        covered += truth >= lower && truth <= upper;
    }
    return rows ? (double)covered / (double)rows : 1;
}

/* Assets that have just come below the cap mostly still look healthy, so an interval that holds
 * nine times in ten overall misses them more often. This lowers the bound of the healthy-looking,
 * if a little is enough. Where failures come unannounced nothing is, and it would only alarm. */
static void lower_for_top_band(struct calibration *calibration, const struct outcome *outcomes,
                               size_t count, float cap)
{
    struct calibration trial = *calibration;
    for (size_t round = 0; round < LOWERING_ROUNDS; round++) {
        if (top_band_coverage(&trial, outcomes, count, cap) >= LEAST_BAND_COVERAGE) {
            *calibration = trial;
            return;
        }
        trial.below[CALIBRATION_NODES - 1] *= LOWERING;
    }
}

struct calibration calibration_fit(const struct outcome *outcomes, size_t count, size_t failures,
                                   float cap, float floor)
{
    struct calibration calibration = {.floor = floor};
    for (size_t node = 0; node < CALIBRATION_NODES; node++)
        calibration.below[node] = calibration.above[node] = 1;
    fit_side(&calibration, -1, outcomes, count, cap);
    fit_side(&calibration, 1, outcomes, count, cap);

    lower_for_top_band(&calibration, outcomes, count, cap);

    /* The stretches were themselves estimated, from so many lives. */
    const float doubt = sqrtf(1 + 4 / ((float)failures + 1));
    const float least = failures < CALIBRATION_ENOUGH_FAILURES ? 1 : 0;
    for (size_t node = 0; node < CALIBRATION_NODES; node++) {
        calibration.below[node] = doubt * at_least(calibration.below[node], least);
        calibration.above[node] = doubt * at_least(calibration.above[node], least);
    }
    return calibration;
}

float calibration_horizon(const struct outcome *outcomes, size_t count, float tolerance,
                          float least)
{
    double squares[HORIZON_BINS] = {0}, rows[HORIZON_BINS] = {0};
    for (const struct outcome *at = outcomes; at < outcomes + count; at++) {
        const float rul = distribution_mean(at->law, INFINITY);
        const size_t bin = (size_t)at_most(rul / HORIZON_BIN, HORIZON_BINS - 1);
        squares[bin] += (rul - at->rul) * (rul - at->rul);
        rows[bin]++;
    }
    for (size_t bin = 0; bin < HORIZON_BINS; bin++)
        if (rows[bin] > 0.02 * (double)count && squares[bin] > rows[bin] * tolerance * tolerance)
            return at_least((float)bin * HORIZON_BIN, least);
    return INFINITY;
}
