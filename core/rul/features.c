#include "core/rul/features.h"

#include <math.h>

#include "core/nn/vector.h"

#define RECENT_TICKS 10.F
/* Beyond this the mean forgets, before float rounding can stall it. */
#define LIFELONG_TICKS 4096.F
#define EXACT_COUNT (1 << 24)
#define OUTLIVED 1.5F
#define IMPUTING_SWEEPS 4

enum {
    AGE_KNOWN,
    AGE,
    AGE_AT_START,
    WATCHED,
    NOVELTY,
    GAP,
    BLIND,
    CLOCK_FEATURES,
};

size_t features_count(const struct regimes *regimes)
{
    return 4 * regimes->sensors + regimes->count + CLOCK_FEATURES;
}

size_t memory_floats(const struct regimes *regimes)
{
    return sizeof(struct memory) / sizeof(float) + 2 * regimes->sensors + regimes->count;
}

void features_smooth(size_t sensors, size_t stride, float *smoother, float *standard)
{
    const float rate = 2 / ((float)stride + 1);
    float *sum = smoother, *weight = smoother + sensors;
    for (size_t i = 0; i < sensors; i++) {
        const bool present = !isnan(standard[i]);
        sum[i] += rate * ((present ? standard[i] : 0) - sum[i]);
        weight[i] += rate * ((float)present - weight[i]);
        standard[i] = weight[i] > rate / 4 ? sum[i] / weight[i] : NAN;
    }
}

float memory_pass_time(struct memory *memory, int64_t elapsed)
{
    const uint64_t now = (uint64_t)elapsed % EXACT_COUNT;
    const float passed =
        memory->ticks > 0 ? (float)((now - (uint64_t)memory->elapsed) % EXACT_COUNT) : 0;
    memory->elapsed = (float)now;
    memory->watched += passed;
    memory->ticks++;
    return passed;
}

/* A missing sensor departs from its recent mean as the others' departures say it would: the
 * conditional mean of a Gaussian, by Gauss-Seidel sweeps. Returns how many are missing. */
static size_t impute(const struct regimes *regimes, const float *standard, const float *recent,
                     float *departure, float *missing)
{
    const size_t sensors = regimes->sensors;
    size_t count = 0;
    for (size_t i = 0; i < sensors; i++) {
        const bool absent = isnan(standard[i]);
        missing[i] = absent;
        departure[i] = absent ? 0 : standard[i] - recent[i];
        count += absent;
    }
    const size_t sweeps = count == sensors ? 0 : count > 1 ? IMPUTING_SWEEPS : count;
    for (size_t sweep = 0; sweep < sweeps; sweep++)
        for (size_t i = 0; i < sensors; i++)
            if (missing[i] != 0)
                departure[i] = vector_dot(regimes->regression + i * sensors, departure, sensors);
    return count;
}

VECTORISED static void remember(size_t sensors, float recent_rate, float lifelong_rate,
                                float *restrict means, float *restrict features)
{
#pragma GCC ivdep
    for (size_t i = 0; i < sensors; i++) {
        const float now = features[i] = clamp(features[i] + means[i], -20, 20);
        features[sensors + i] = means[i] += recent_rate * (now - means[i]);
        features[2 * sensors + i] = means[sensors + i] +=
            lifelong_rate * (now - means[sensors + i]);
    }
}

static bool age_usable(const struct timescales *spans, float age)
{
    return spans->oldest > 0 && age >= 0 && age <= OUTLIVED * spans->oldest;
}

bool features_outlived(const struct timescales *spans, const struct memory *memory, float age)
{
    if (age_usable(spans, age))
        return false;
    return (spans->oldest > 0 && !isnan(age)) || memory->watched > OUTLIVED * spans->longest;
}

void features_make(const struct regimes *regimes, const struct timescales *spans,
                   const struct tick *tick, struct memory *memory, float *features)
{
    const size_t sensors = regimes->sensors;
    const float passed = at_least(memory_pass_time(memory, tick->elapsed) / spans->stride, 1);
    const float recent_rate = clamp(passed / RECENT_TICKS, 1 / memory->ticks, 1);
    const float lifelong_rate = 1 / at_most(memory->ticks, LIFELONG_TICKS);
    const size_t missing =
        impute(regimes, tick->standard, memory->means, features, features + 3 * sensors);
    remember(sensors, recent_rate, lifelong_rate, memory->means, features);
    const float blindness = missing ? regimes_blindness(regimes, tick->standard) : 0;
    memory->blind += recent_rate * (blindness - memory->blind);

    float *mix = memory->means + 2 * sensors, *rest = features + 4 * sensors;
    for (size_t r = 0; r < regimes->count; r++)
        *rest++ = mix[r] += lifelong_rate * (tick->posterior[r] - mix[r]);

    const bool known = age_usable(spans, tick->age);
    const float age = known ? at_most(tick->age, spans->oldest) : 0;
    const float watched = at_most(memory->watched, spans->longest), unit = spans->typical / 2;
    rest[AGE_KNOWN] = known;
    rest[AGE] = known ? at_most(age / unit, 10) - 1 : 0;
    rest[AGE_AT_START] = clamp((age - watched) / unit, 0, 10);
    rest[WATCHED] = at_most(watched / unit, 10) - 1;
    rest[NOVELTY] = 2 * sqrtf(lifelong_rate);
    rest[GAP] = at_most(sqrtf(passed) - 1, 12) / 3;
    rest[BLIND] = memory->blind;
}
