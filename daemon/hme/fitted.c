#include "daemon/hme/fitted.h"

#include <math.h>
#include <string.h>

#include "daemon/error.h"

#define KIND "hme"

struct fitted *fitted_new(const struct spec *spec, const struct hme_shape *shape)
{
    struct fitted *fitted = g_new(struct fitted, 1);
    *fitted = (struct fitted){spec_ref(spec), hme_new(shape)};
    if (!fitted->hme)
        g_error("out of memory");
    return fitted;
}

void fitted_free(struct fitted *fitted)
{
    if (!fitted)
        return;
    spec_unref(fitted->spec);
    hme_free(fitted->hme);
    g_free(fitted);
}

struct hme_samples fitted_samples(const struct spec *spec, const float *variables, size_t count)
{
    struct hme_samples samples = {spec->shape.inputs, spec->shape.experts, count, NULL};
    samples.rows = g_new(float, count *hme_sample_width(&samples));
    g_autoptr(calculator_auto) calculator = calculator_new(spec, NULL);
    for (size_t n = 0; n < count; n++, variables += spec->variables) {
        float *row = hme_sample(&samples, n), *known = row + samples.inputs + 1;
        memcpy(row, variables, samples.inputs * sizeof *row);
        row[samples.inputs] = calculator_run(calculator, variables, known, known + samples.experts);
    }
    return samples;
}

gboolean fitted_check(enum hme_fit_result result, const struct hme_fit_report *report,
                      GError **error)
{
    if (result == HME_TOO_FEW_ROWS && report)
        return fail(error, RULD_ERROR_INVALID,
                    "fitting needs %d rows and has %zu: %zu more lack an input or the target, and "
                    "%zu lie where no expert is valid",
                    HME_LEAST_ROWS, report->used, report->incomplete, report->uncovered);
    if (result == HME_TOO_FEW_ROWS)
        return fail(error, RULD_ERROR_INVALID,
                    "fitting needs %d complete rows for which an expert is valid", HME_LEAST_ROWS);
    if (result != HME_FITTED)
        return fail(error, RULD_ERROR_FAILED, "fitting %s",
                    result == HME_CANCELLED ? "was cancelled" : "ran out of memory");
    return TRUE;
}

float fitted_predict(const struct fitted *fitted, struct calculator *calculator,
                     const float *variables, struct hme_answer *answer)
{
    float known[HME_EXPERTS], limits[2];
    const float measured = calculator_run(calculator, variables, known, limits);
    hme_predict(fitted->hme, &(struct hme_case){variables, known, limits, NULL}, answer);
    return measured;
}

static const char *expert_name(const struct fitted *fitted, size_t expert)
{
    return expert < fitted->spec->shape.experts ? fitted->spec->experts[expert].name
                                                : FITTED_LSTM_NAME;
}

json_t *fitted_explain(const struct fitted *fitted, const struct hme_answer *answer, double scale)
{
    json_t *experts = json_array();
    for (size_t j = 0; j < fitted->hme->shape.experts; j++)
        json_array_append_new(experts, json_pack("{ss so so so}", "name", expert_name(fitted, j),
                                                 "weight", json_measure(answer->weights[j]),
                                                 "validity", json_measure(answer->validities[j]),
                                                 "value", json_measure(scale * answer->values[j])));
    return experts;
}

json_t *fitted_describe(const struct fitted *fitted, double scale)
{
    const struct hme *hme = fitted->hme;
    json_t *experts = json_array();
    for (size_t j = 0; j < hme->shape.experts; j++)
        json_array_append_new(
            experts, json_pack("{ss so so}", "name", expert_name(fitted, j), "share",
                               json_measure(hme_has_data(hme) ? hme->share[j] : NAN), "deviation",
                               json_measure(hme->share[j] > 0 ? scale * hme->deviation[j] : NAN)));
    return json_pack("{ss sb so so}", "name", fitted->spec->name, "fitted", hme_has_data(hme),
                     "experts", experts, "spec", json_deep_copy(fitted->spec->json));
}

json_t *fitted_write(const struct fitted *fitted, struct safetensors *file, const char *name)
{
    safetensors_add(file, name, 0, fitted->hme->floats, fitted->hme->parameters);
    return json_deep_copy(fitted->spec->json);
}

gboolean fitted_read(struct fitted *fitted, const struct safetensors *file, const char *name,
                     GError **error)
{
    return safetensors_get(file, name, 0, fitted->hme->floats, fitted->hme->parameters, error);
}

GBytes *fitted_to_bytes(const struct fitted *fitted)
{
    g_autoptr(safetensors_auto) file = safetensors_new();
    json_t *document = safetensors_document(file);
    json_object_set_new(document, "kind", json_string(KIND));
    json_object_set_new(document, "spec", fitted_write(fitted, file, KIND));
    return safetensors_to_bytes(file);
}

static struct fitted *from_bytes(GBytes *bytes, GError **error)
{
    g_autoptr(safetensors_auto) file = safetensors_from_bytes(bytes, error);
    if (!file)
        return NULL;
    const json_t *document = safetensors_document(file);
    if (g_strcmp0(json_string_value(json_object_get(document, "kind")), KIND) != 0)
        return fail_null(error, RULD_ERROR_INVALID,
                         "this model is not from ruld hme fit; ruld predict runs a fleet's model");
    g_autoptr(spec_auto) spec = spec_from_json(json_object_get(document, "spec"), error);
    if (!spec)
        return NULL;
    g_autoptr(fitted_auto) fitted = fitted_new(spec, &spec->shape);
    return fitted_read(fitted, file, KIND, error) ? g_steal_pointer(&fitted) : NULL;
}

struct fitted *fitted_from_file(const char *path, GError **error)
{
    char *contents;
    size_t size;
    if (!g_file_get_contents(path, &contents, &size, error))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_take(contents, size);
    struct fitted *fitted = from_bytes(bytes, error);
    if (!fitted)
        g_prefix_error(error, "%s: ", path);
    return fitted;
}
