#include "daemon/jobs/drift.h"

#include "core/nn/vector.h"
#include "core/rul/metrics.h"

#define RECENT_STEPS 30

struct drift {
    const struct pipeline *pipeline;
    struct model_workspace *workspace;
    size_t regimes, steps;
    float *posterior;                     /* [regimes] */
    size_t *regime_steps;                 /* [regimes] */
    struct sensor_statistics *statistics; /* [regimes, inputs] of the training data */
    struct tally *shifts;                 /* [inputs] */
    size_t *missing;                      /* [inputs] */
};

struct drift *drift_new(const struct pipeline *pipeline)
{
    const size_t regimes = pipeline->model ? model_regimes(pipeline->model) : 0;
    const size_t inputs = pipeline->input_count;
    struct drift *drift = g_new(struct drift, 1);
    *drift = (struct drift){
        .pipeline = pipeline,
        .workspace = regimes ? model_workspace_new(pipeline->model) : NULL,
        .regimes = regimes,
        .posterior = g_new(float, regimes),
        .regime_steps = g_new0(size_t, regimes),
        .statistics = g_new(struct sensor_statistics, regimes * inputs),
        .shifts = g_new0(struct tally, inputs),
        .missing = g_new0(size_t, inputs),
    };
    for (size_t i = 0; i < regimes * inputs; i++)
        drift->statistics[i] = model_sensor_statistics(pipeline->model, i / inputs, i % inputs);
    return drift;
}

void drift_free(struct drift *drift)
{
    g_clear_pointer(&drift->workspace, model_workspace_free);
    g_free(drift->posterior);
    g_free(drift->regime_steps);
    g_free(drift->statistics);
    g_free(drift->shifts);
    g_free(drift->missing);
    g_free(drift);
}

void drift_add(struct drift *drift, const struct life *life)
{
    const size_t inputs = drift->pipeline->input_count;
    for (size_t step = life->steps - MIN(life->steps, RECENT_STEPS);
         drift->regimes && step < life->steps; step++) {
        const float *values = life->values + step * inputs;
        model_gate(drift->workspace, values, drift->posterior);
        const size_t regime = vector_largest(drift->posterior, drift->regimes);
        drift->regime_steps[regime]++;
        drift->steps++;
        for (size_t i = 0; i < inputs; i++) {
            const struct sensor_statistics *then = &drift->statistics[regime * inputs + i];
            drift->missing[i] += isnan(values[i]) != 0;
            if (isnan(values[i]) || !(then->deviation > 0))
                continue;
            drift->shifts[i].count++;
            drift->shifts[i].sum += (values[i] - then->mean) / then->deviation;
        }
    }
}

static int compare_shifts(const void *a, const void *b, void *data)
{
    const struct tally *shifts = data;
    const double first = fmax(fabs(tally_mean(shifts[*(const size_t *)a])), 0);
    const double second = fmax(fabs(tally_mean(shifts[*(const size_t *)b])), 0);
    return (first < second) - (first > second);
}

json_t *drift_to_json(const struct drift *drift)
{
    if (drift->steps == 0)
        return json_null();
    const struct pipeline *pipeline = drift->pipeline;
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i < pipeline->input_count; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, compare_shifts, drift->shifts);
    json_t *sensors = json_array();
    for (guint rank = 0; rank < order->len; rank++) {
        const size_t i = g_array_index(order, size_t, rank);
        json_array_append_new(
            sensors,
            json_pack("{s:s, s:o, s:o}", "name", pipeline->schema->sensors[pipeline->inputs[i]],
                      "shift", json_measure(tally_mean(drift->shifts[i])), "missing",
                      json_measure((double)drift->missing[i] / (double)drift->steps)));
    }
    json_t *regimes = json_array();
    double distance = 0;
    for (size_t i = 0; i < drift->regimes; i++) {
        const double then = model_regime_share(pipeline->model, i);
        const double now = (double)drift->regime_steps[i] / (double)drift->steps;
        distance += fabs(now - then) / 2;
        json_array_append_new(regimes,
                              json_pack("{s:I, s:o, s:o}", "regime", (json_int_t)i, "training",
                                        json_measure(then), "recent", json_measure(now)));
    }
    return json_pack("{s:I, s:o, s:o, s:o}", "steps", (json_int_t)drift->steps, "sensors", sensors,
                     "regimes", regimes, "regime_shift", json_measure(distance));
}
