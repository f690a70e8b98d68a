#include "daemon/hme/life_law.h"

#include "daemon/error.h"

/* Beyond this, evenly spaced steps stand for the rest. */
#define MOST_ROWS 50000

static gboolean check_experts(const struct spec *spec, GError **error)
{
    size_t learned = 0;
    for (size_t j = 0; j < spec->shape.experts; j++) {
        const struct hme_expert *expert = &spec->shape.expert[j];
        const char *problem = NULL;
        if (expert->learned && (expert->known || learned++))
            problem = "the one learned expert of a life law is the LSTM, with no formula or table";
        else if (!expert->learned && g_str_equal(spec->experts[j].name, FITTED_LSTM_NAME))
            problem = "that name is the LSTM's";
        else if (!expert->learned && spec->experts[j].spread == 0)
            problem = "a life law needs a \"spread\" for its interval: with 0.2, two lives in "
                      "three end within about 20% of the law's";
        if (problem)
            return fail(error, RULD_ERROR_INVALID, "expert \"%s\": %s", spec->experts[j].name,
                        problem);
    }
    if (learned == spec->shape.experts)
        return fail(error, RULD_ERROR_INVALID, "a life law needs a formula or a table");
    return TRUE;
}

gboolean life_law_init(struct life_law *law, const struct spec *spec, const struct schema *schema,
                       GError **error)
{
    *law = (struct life_law){.sensors = schema->rules.sensors,
                             .units_per_step = (float)schema_units_per_step(schema),
                             .mixture.cap = INFINITY};
    if (g_ascii_strcasecmp(spec->target, "rul") != 0)
        return fail(error, RULD_ERROR_INVALID, "a life law's \"target\" must be \"rul\"");
    if (spec->unit && !g_str_equal(spec->unit, schema_unit(schema)))
        return fail(error, RULD_ERROR_INVALID,
                    "the life law's \"unit\" is %s, but this fleet counts age and RUL in %s",
                    spec->unit, schema_unit(schema));
    if (spec->shape.inputs == HME_INPUTS)
        return fail(error, RULD_ERROR_TOO_LARGE, "a life law may have %d inputs at most",
                    HME_INPUTS - 1);
    if (!check_experts(spec, error) || !binding_find(&law->binding, spec, schema, TRUE, error))
        return FALSE;
    const bool gate_stated = json_object_get(json_object_get(spec->json, "gate"), "inputs");
    const struct hme_shape shape =
        life_mixture_shape(&spec->shape, gate_stated, &law->mixture.lstm);
    law->fitted = fitted_new(spec, &shape);
    law->mixture.hme = law->fitted->hme;
    for (size_t j = 0; j < spec->shape.experts; j++)
        law->mixture.spread[j] = spec->experts[j].spread;
    for (size_t i = 0; i < spec->shape.inputs; i++)
        law->state_floats += spec->averaged[i] ? 2 : 0;
    return TRUE;
}

void life_law_clear(struct life_law *law)
{
    fitted_free(law->fitted);
}

/* The arrays that a struct life_step points at. */
struct room {
    float variables[FORMULA_NAMES], known[HME_EXPERTS], limits[2];
};

/* The state holds a count and a mean for each averaged input. */
static void average(const struct spec *spec, float *variables, float *state)
{
    for (size_t i = 0; i < spec->shape.inputs; i++) {
        if (!spec->averaged[i])
            continue;
        float *count = state++, *mean = state++;
        if (!isnan(variables[i])) {
            ++*count;
            *mean += variables[i] / *count - *mean / *count;
        }
        variables[i] = *count > 0 ? *mean : NAN;
    }
}

static struct life_step consult(const struct life_law *law, struct calculator *calculator,
                                const float *values, float age, float *state, struct room *room)
{
    const struct spec *spec = law->fitted->spec;
    binding_apply(&law->binding, values, age * law->units_per_step, room->variables);
    room->variables[spec->shape.inputs] = NAN; /* the target */
    average(spec, room->variables, state);
    calculator_run(calculator, room->variables, room->known, room->limits);
    for (size_t j = 0; j < spec->shape.experts; j++)
        room->known[j] /= law->units_per_step;
    room->limits[0] /= law->units_per_step;
    room->limits[1] /= law->units_per_step;
    return (struct life_step){.stated = {room->variables, room->known, room->limits, NULL},
                              .age = age};
}

gboolean life_law_fit(struct life_law *law, const struct life *lives, size_t count,
                      held_out_predictor *predict, void *context,
                      const struct hme_fit_options *options, GError **error)
{
    size_t steps = 0, seen = 0, failures = 0;
    for (size_t i = 0; i < count; i++)
        steps += lives[i].failed ? lives[i].steps : 0;
    const size_t spacing = steps / MOST_ROWS + 1;
    struct hme *hme = law->fitted->hme;
    struct hme_samples samples = {.inputs = hme->shape.inputs, .experts = hme->shape.experts};
    g_autofree float *rows = g_new(float, (steps / spacing + 1) * hme_sample_width(&samples));
    samples.rows = rows;
    g_autoptr(calculator_auto) calculator = calculator_new(law->fitted->spec, NULL);
    for (size_t i = 0; i < count; i++) {
        const struct life *life = &lives[i];
        g_autofree struct prediction *predictions = g_new(struct prediction, life->steps);
        if (!life->failed || !predict(context, i, predictions))
            continue;
        failures++;
        float state[2 * HME_INPUTS] = {0};
        for (size_t t = 0; t < life->steps; t++) {
            struct room room;
            struct life_step step = consult(law, calculator, life->values + t * law->sensors,
                                            life->age[t], state, &room);
            step.lstm = &predictions[t];
            if (seen++ % spacing == 0)
                life_mixture_sample(&law->mixture, &step, (float)(life->end - life->elapsed[t]),
                                    &samples);
        }
    }
    struct hme_fit_report report;
    const enum hme_fit_result result = hme_fit(hme, &samples, options, &report);
    life_mixture_temper(&law->mixture, failures);
    return result == HME_TOO_FEW_ROWS || fitted_check(result, &report, error);
}

void life_law_advance(const struct life_law *law, struct calculator *calculator,
                      const float *values, float age, float *state, gboolean mixed,
                      struct prediction *prediction, struct hme_answer *answer)
{
    struct room room;
    struct life_step step = consult(law, calculator, values, age, state, &room);
    step.lstm = mixed ? prediction : NULL;
    life_mixture_predict(&law->mixture, &step, prediction, answer);
}

json_t *life_law_explain(const struct life_law *law, const struct prediction *prediction,
                         const struct hme_answer *answer)
{
    const double share = isnan(prediction->rul) ? NAN : prediction->knowledge_share;
    return json_pack("{so so so so}", "knowledge_share", json_measure(share), "lstm_share",
                     json_measure(1 - share), "confidence", json_measure(answer->confidence),
                     "experts", fitted_explain(law->fitted, answer, law->units_per_step));
}
