#include "core/rul/attribution.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The work of a step grows with the square of the sensors, so with many, fewer steps are varied. */
#define MOST_VARIED_VALUES 2000000
#define LEAST_VARIED_STEPS 16

/* Variant 2 * i heals sensor i alone and 2 * i + 1 all but it; the last two heal none and all. */
struct variants {
    size_t sensors, count;
    struct model_step *steps;
    struct prediction *predictions;
    float *values, *states;
};

static bool heals(size_t variant, size_t sensor)
{
    return (variant / 2 == sensor) != (variant % 2 == 1);
}

static void start(const struct predictor *predictor, struct variants *variants, const float *before)
{
    const struct regimes *regimes = &predictor->regimes;
    const size_t floats = predictor_state_floats(predictor);
    for (size_t v = 0; v < variants->count; v++) {
        float *state = memcpy(variants->states + v * floats, before, floats * sizeof *before);
        variants->steps[v] = (struct model_step){.values = variants->values + v * regimes->sensors,
                                                 .before = state,
                                                 .after = state,
                                                 .prediction = &variants->predictions[v]};
        for (size_t i = 0; i < regimes->sensors; i++)
            if (heals(v, i))
                predictor_heal(predictor, state, i);
    }
}

/* Advances `state` to before the first step to vary, and returns that step. */
static size_t catch_up(const struct predictor *predictor, const struct variants *variants,
                       const struct life *recent, float *state, float *scratch)
{
    const size_t varied =
        LEAST_VARIED_STEPS + MOST_VARIED_VALUES / (variants->count * variants->sensors);
    size_t step = 0;
    for (; step + varied < recent->steps; step++) {
        const struct model_step real =
            predictor_step_of(predictor, recent, step, state, variants->predictions);
        predictor_advance(predictor, &real, 1, scratch);
    }
    return step;
}

static void advance(const struct predictor *predictor, struct variants *variants,
                    const struct life *recent, size_t step, float *scratch)
{
    const size_t sensors = variants->sensors;
    const float *values = recent->values + step * sensors;
    float posterior[MOST_REGIMES];
    regimes_gate(&predictor->regimes, values, posterior);
    for (size_t i = 0; i < sensors; i++) {
        const float healthy =
            isnan(values[i]) ? NAN : regimes_healthy(&predictor->regimes, i, posterior);
        for (size_t v = 0; v < variants->count; v++)
            variants->values[v * sensors + i] = heals(v, i) ? healthy : values[i];
    }
    for (size_t v = 0; v < variants->count; v++) {
        variants->steps[v].age = recent->age[step];
        variants->steps[v].elapsed = recent->elapsed[step];
    }
    predictor_advance(predictor, variants->steps, variants->count, scratch);
}

static double position_of(const struct prediction *prediction)
{
    return log((double)prediction->knots[KNOT_MEDIAN] + prediction->knots[KNOT_SHIFT]);
}

static void apportion(const struct variants *variants, float *contributions)
{
    const struct prediction *all = variants->predictions;
    const struct prediction *actual = &all[variants->count - 2], *healthy = actual + 1;
    const double whole = position_of(actual) - position_of(healthy);
    double sum = 0, size = 0;
    for (size_t i = 0; i < variants->sensors; i++) {
        const double effect = (whole - position_of(&all[2 * i]) + position_of(&all[2 * i + 1])) / 2;
        contributions[i] = (float)effect;
        sum += effect;
        size += fabs(effect);
    }
    /* What higher interactions leave over is shared by size. */
    const double slope = fabs(whole) > 1e-4 ? fmax((actual->rul - healthy->rul) / whole, 0) : 0;
    for (size_t i = 0; size > 0 && i < variants->sensors; i++)
        contributions[i] =
            (float)(slope * (contributions[i] + (whole - sum) * fabsf(contributions[i]) / size));
}

bool attribution_compute(const struct predictor *predictor, const float *before,
                         const struct life *recent, float *scratch, float *contributions,
                         float *healthy_rul)
{
    const size_t sensors = predictor->regimes.sensors, count = 2 * sensors + 2;
    const size_t floats = predictor_state_floats(predictor);
    struct variants variants = {
        .sensors = sensors,
        .count = count,
        .steps = calloc(count, sizeof(struct model_step)),
        .predictions = calloc(count, sizeof(struct prediction)),
        .values = calloc(count * (sensors + floats) + floats, sizeof(float)),
    };
    const bool allocated = variants.steps && variants.predictions && variants.values;
    if (allocated) {
        variants.states = variants.values + count * sensors;
        float *shared = memcpy(variants.states + count * floats, before, floats * sizeof *before);
        const size_t first = catch_up(predictor, &variants, recent, shared, scratch);
        start(predictor, &variants, shared);
        for (size_t step = first; step < recent->steps; step++)
            advance(predictor, &variants, recent, step, scratch);
        apportion(&variants, contributions);
        *healthy_rul = variants.predictions[count - 1].rul;
    }
    free(variants.steps);
    free(variants.predictions);
    free(variants.values);
    return allocated;
}
