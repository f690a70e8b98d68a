/* The calls of model.h that say why. */
#include "core/rul/attribution.h"
#include "daemon/model/parts.h"

static int by_contribution(const void *a, const void *b, void *contributions)
{
    const float left = ((float *)contributions)[*(const size_t *)a];
    const float right = ((float *)contributions)[*(const size_t *)b];
    return (left > right) - (left < right);
}

/* The name and unit of one of the LSTM's inputs, as a new object. */
static json_t *label_input(const struct model *model, size_t input)
{
    const struct knowledge *knowledge = &model->knowledge;
    if (input < knowledge->sensors)
        return json_pack("{ss ss*}", "name", model->schema->sensors[input], "unit",
                         schema_sensor_unit(model->schema, input));
    const struct expectation *expectation =
        &knowledge->expectation[knowledge->residual_of[input - knowledge->sensors]];
    return json_pack("{ss+ ss*}", "name", expectation->fitted->spec->name, " residual", "unit",
                     expectation->unit);
}

/* Those that shorten life most come first. */
static json_t *rank_inputs(const struct model *model, const float *inputs, float *contributions)
{
    const struct regimes *regimes = &model->predictor.regimes;
    g_autofree size_t *order = g_new(size_t, regimes->sensors);
    for (size_t i = 0; i < regimes->sensors; i++)
        order[i] = i;
    g_qsort_with_data(order, (int)regimes->sensors, sizeof *order, by_contribution, contributions);
    float posterior[MOST_REGIMES];
    regimes_gate(regimes, inputs, posterior);
    const double unit = schema_units_per_step(model->schema);
    json_t *ranked = json_array();
    for (const size_t *i = order; i < order + regimes->sensors; i++) {
        json_t *entry = label_input(model, *i);
        json_object_update_new(
            entry, json_pack("{so so so}", "contribution", json_measure(unit * contributions[*i]),
                             "value", json_measure(inputs[*i]), "expected",
                             json_measure(regimes_healthy(regimes, *i, posterior))));
        json_array_append_new(ranked, entry);
    }
    return ranked;
}

/* Sets "sensors" and "healthy_rul". `mixed` is the prediction under a life law, or NULL: there the
 * sensors count only as far as the LSTM does. */
static void attribute(struct model_workspace *workspace, const float *before,
                      const struct life *recent, const struct prediction *mixed,
                      json_t *explanation)
{
    const struct model *model = workspace->model;
    const size_t width = knowledge_inputs(&model->knowledge);
    g_autofree float *inputs = g_new(float, recent->steps *width);
    knowledge_extend(&model->knowledge, &workspace->calculators, recent->values, recent->steps,
                     inputs);
    struct life extended = *recent;
    extended.values = inputs;
    g_autofree float *contributions = g_new0(float, width);
    float healthy_rul;
    if (!attribution_compute(&model->predictor, before, &extended, workspace->scratch,
                             contributions, &healthy_rul))
        return;
    if (mixed) {
        healthy_rul = mixed->rul;
        for (size_t i = 0; i < width; i++) {
            contributions[i] *= 1 - mixed->knowledge_share;
            healthy_rul -= contributions[i];
        }
    }
    json_object_set_new(explanation, "healthy_rul",
                        json_measure(healthy_rul * schema_units_per_step(model->schema)));
    json_object_set_new(explanation, "sensors",
                        rank_inputs(model, inputs + (recent->steps - 1) * width, contributions));
}

/* Leaves the life law's answer for the last step in the workspace. */
static struct prediction replay(struct model_workspace *workspace, const float *before,
                                const struct life *recent)
{
    const struct model *model = workspace->model;
    g_autofree float *state = g_memdup2(before, model_state_floats(model) * sizeof *before);
    struct prediction prediction = {0};
    for (size_t t = 0; t < recent->steps; t++) {
        const struct model_step step = {.values = recent->values + t * model->knowledge.sensors,
                                        .age = recent->age[t],
                                        .elapsed = recent->elapsed[t],
                                        .before = state,
                                        .after = state,
                                        .prediction = &prediction};
        model_advance(workspace, &step, 1);
    }
    return prediction;
}

json_t *model_explain(struct model_workspace *workspace, const float *before,
                      const struct life *recent)
{
    const struct model *model = workspace->model;
    const struct knowledge *knowledge = &model->knowledge;
    const float *values = recent->values + (recent->steps - 1) * knowledge->sensors;
    float posterior[MOST_REGIMES];
    const size_t regime = model_gate(workspace, values, posterior);
    json_t *gate = json_array();
    for (size_t r = 0; r < model_regimes(model); r++)
        json_array_append_new(gate, json_measure(posterior[r]));
    json_t *explanation =
        json_pack("{so si sn s[] so*}", "gate", gate, "regime", (int)regime, "healthy_rul",
                  "sensors", "expected", model_expect(workspace, values));
    struct prediction mixed;
    if (knowledge->specs.life_law) {
        mixed = replay(workspace, before, recent);
        json_object_set_new(explanation, "life_law",
                            life_law_explain(&knowledge->law, &mixed, &workspace->law_answer));
    }
    if (model->has_lstm)
        attribute(workspace, before, recent, knowledge->specs.life_law ? &mixed : NULL,
                  explanation);
    return explanation;
}

json_t *model_expect(struct model_workspace *workspace, const float *values)
{
    const struct knowledge *knowledge = &workspace->model->knowledge;
    json_t *expected = knowledge->specs.expectations ? json_array() : NULL;
    for (size_t i = 0; i < knowledge->specs.expectations; i++)
        json_array_append_new(expected,
                              expectation_explain(&knowledge->expectation[i],
                                                  workspace->calculators.expectation[i], values));
    return expected;
}

json_t *model_healthy(struct model_workspace *workspace, const float *values)
{
    const struct model *model = workspace->model;
    if (!model->has_lstm)
        return NULL;
    float posterior[MOST_REGIMES];
    regimes_gate(&model->predictor.regimes, workspace_inputs(workspace, 0, values), posterior);
    json_t *healthy = json_object();
    for (size_t i = 0; i < model->knowledge.sensors; i++)
        json_object_set_new(healthy, model->schema->sensors[i],
                            json_measure(regimes_healthy(&model->predictor.regimes, i, posterior)));
    return healthy;
}
