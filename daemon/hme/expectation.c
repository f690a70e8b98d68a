#include "daemon/hme/expectation.h"

#include "daemon/error.h"

/* Beyond this, evenly spaced steps stand for the rest. */
#define MOST_ROWS 500000

gboolean expectation_init(struct expectation *expectation, const struct spec *spec,
                          const struct schema *schema, GError **error)
{
    *expectation = (struct expectation){.fitted = fitted_new(spec, &spec->shape),
                                        .sensors = schema->rules.sensors};
    if (!binding_find(&expectation->binding, spec, schema, FALSE, error))
        return FALSE;
    const size_t last = spec->variables - 1;
    const char *unit = spec->unit;
    if (!unit && g_str_equal(spec->target, spec->names[last]))
        unit = schema_sensor_unit(schema, (size_t)expectation->binding.sensor[last]);
    expectation->unit = g_strdup(unit);
    return TRUE;
}

void expectation_clear(struct expectation *expectation)
{
    fitted_free(expectation->fitted);
    g_free(expectation->unit);
}

static struct hme_samples healthy_samples(const struct expectation *expectation,
                                          const struct life *lives, size_t count)
{
    size_t steps = 0, part = 1, seen = 0, rows = 0;
    for (size_t i = 0; i < count; i++) {
        steps += lives[i].steps;
        part = lives[i].failed ? 2 : part;
    }
    const size_t width = expectation->binding.count, spacing = steps / part / MOST_ROWS + 1;
    g_autofree float *variables = g_new(float, (steps / part / spacing + 1) * width);
    for (const struct life *life = lives; life < lives + count; life++)
        for (size_t t = 0; t < life->steps / part; t++)
            if (seen++ % spacing == 0)
                binding_apply(&expectation->binding, life->values + t * expectation->sensors, NAN,
                              variables + width * rows++);
    return fitted_samples(expectation->fitted->spec, variables, rows);
}

gboolean expectation_fit(struct expectation *expectation, const struct life *lives, size_t count,
                         const struct hme_fit_options *options, GError **error)
{
    const struct spec *spec = expectation->fitted->spec;
    const struct hme_samples samples = healthy_samples(expectation, lives, count);
    struct hme_fit_report report;
    const enum hme_fit_result result =
        hme_fit(expectation->fitted->hme, &samples, options, &report);
    g_free(samples.rows);
    for (size_t j = 0; result == HME_TOO_FEW_ROWS && j < spec->shape.experts; j++)
        if (!spec->shape.expert[j].learned)
            return TRUE;
    if (fitted_check(result, &report, error))
        return TRUE;
    g_prefix_error(error, "the expected value of \"%s\": ", spec->name);
    return FALSE;
}

static float measure(const struct expectation *expectation, struct calculator *calculator,
                     const float *values, struct hme_answer *answer)
{
    float variables[FORMULA_NAMES];
    binding_apply(&expectation->binding, values, NAN, variables);
    return fitted_predict(expectation->fitted, calculator, variables, answer);
}

float expectation_residual(const struct expectation *expectation, struct calculator *calculator,
                           const float *values)
{
    struct hme_answer answer;
    const float residual = measure(expectation, calculator, values, &answer) - answer.value;
    return isfinite(residual) ? residual : NAN;
}

json_t *expectation_explain(const struct expectation *expectation, struct calculator *calculator,
                            const float *values)
{
    struct hme_answer answer;
    const float measured = measure(expectation, calculator, values, &answer);
    return json_pack("{ss ss? so so so so so}", "name", expectation->fitted->spec->name, "unit",
                     expectation->unit, "expected", json_measure(answer.value), "measured",
                     json_measure(measured), "residual", json_measure(measured - answer.value),
                     "confidence", json_measure(answer.confidence), "experts",
                     fitted_explain(expectation->fitted, &answer, 1));
}
