#include "core/rul/sample.h"

#include <math.h>
#include <stdlib.h>

#include "core/nn/random.h"

#define MOST_ROWS 20000
#define MOST_VALUES 4000000
#define FEW_VALUES 20
#define FENCE_RANGES 20 /* how far beyond the bulk of the values, in its widths, a glitch lies */
#define LARGEST_VALUE 1e18F

void moments_add(struct moments *moments, double value)
{
    const double distance = value - moments->mean;
    moments->mean += distance / ++moments->count;
    moments->squares += distance * (value - moments->mean);
}

double moments_deviation(const struct moments *moments)
{
    return moments->count > 0 ? sqrt(moments->squares / moments->count) : 0;
}

static int ascending(const void *a, const void *b)
{
    const float left = *(const float *)a, right = *(const float *)b;
    return (left > right) - (left < right);
}

/* Overwrites `sorted`. */
static float median_gap(float *sorted, size_t count)
{
    size_t gaps = 0;
    for (size_t i = 1; i < count; i++)
        if (sorted[i] != sorted[i - 1])
            sorted[gaps++] = sorted[i] - sorted[i - 1];
    qsort(sorted, gaps, sizeof *sorted, ascending);
    return gaps ? sorted[gaps / 2] : 0;
}

static void summarise(struct sample *sample, size_t sensor, float *sorted)
{
    float *column = sample->values + sensor;
    size_t count = 0, distinct = 0;
    for (size_t row = 0; row < sample->rows; row++)
        if (fabsf(column[row * sample->sensors]) <= LARGEST_VALUE)
            sorted[count++] = column[row * sample->sensors];
    qsort(sorted, count, sizeof *sorted, ascending);
    for (size_t i = 0; i < count; i++)
        distinct += i == 0 || sorted[i] != sorted[i - 1];

    struct sensor_summary *summary = &sample->summaries[sensor];
    *summary = (struct sensor_summary){
        .least = -LARGEST_VALUE, .most = LARGEST_VALUE, .few_valued = distinct <= FEW_VALUES};
    const float low = count ? sorted[count / 200] : 0;
    const float high = count ? sorted[count - 1 - count / 200] : 0;
    if (high > low) {
        summary->least = low - FENCE_RANGES * (high - low);
        summary->most = high + FENCE_RANGES * (high - low);
    }
    summary->resolution = median_gap(sorted, count);
    struct moments moments = {0};
    for (size_t row = 0; row < sample->rows; row++) {
        float *value = &column[row * sample->sensors];
        if (sample_admits(summary, *value))
            moments_add(&moments, *value);
        else
            *value = NAN;
    }
    summary->seen = count > 0;
    summary->mean = (float)moments.mean;
    summary->deviation = (float)moments_deviation(&moments);
}

bool sample_draw(struct sample *sample, const struct life *lives, size_t count, size_t sensors)
{
    size_t steps = 0;
    for (size_t i = 0; i < count; i++)
        steps += lives[i].steps;
    const size_t most = MOST_VALUES / sensors < MOST_ROWS ? MOST_VALUES / sensors : MOST_ROWS;
    const size_t rows = steps < most ? steps : most;
    *sample = (struct sample){.rows = rows, .sensors = sensors};
    if (rows == 0)
        return false;
    sample->values = calloc(rows * sensors, sizeof(float));
    sample->progress = calloc(rows, sizeof(float));
    sample->summaries = calloc(sensors, sizeof *sample->summaries);
    float *sorted = calloc(rows, sizeof *sorted);
    const bool allocated = sample->values && sample->progress && sample->summaries && sorted;

    /* One step at random from each of `rows` equal stretches, so that no duty cycle is missed. */
    struct random random = {0};
    size_t passed = 0;
    for (size_t row = 0; allocated && row < rows; row++) {
        const size_t from = row * steps / rows, to = (row + 1) * steps / rows;
        const size_t step = from + random_below(&random, to - from);
        while (step >= passed + lives->steps)
            passed += lives++->steps;
        for (size_t i = 0; i < sensors; i++)
            sample->values[row * sensors + i] = lives->values[(step - passed) * sensors + i];
        sample->progress[row] = (float)(step - passed) / (float)lives->steps;
    }
    for (size_t i = 0; allocated && i < sensors; i++)
        summarise(sample, i, sorted);
    free(sorted);
    return allocated;
}

void sample_clear(struct sample *sample)
{
    free(sample->values);
    free(sample->progress);
    free(sample->summaries);
}
