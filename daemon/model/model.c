#include "daemon/model/model.h"

#include "core/rul/attribution.h"
#include "daemon/error.h"
#include "daemon/model/predictor_file.h"
#include "daemon/model/survey.h"

struct model {
    struct schema *schema;
    json_t *document; /* only ever read, or copied deeply */
    struct predictor predictor;
    struct baseline baseline; /* all zeros if there is none */
    guint32 *fingerprints;
    size_t fingerprint_count;
};

struct model_workspace {
    struct model *model;
    float scratch[];
};

struct model *model_from_bytes(GBytes *bytes, GError **error)
{
    g_autoptr(safetensors_auto) file = safetensors_from_bytes(bytes, error);
    if (!file)
        return NULL;
    g_autoptr(model_auto) model = g_atomic_rc_box_new0(struct model);
    json_t *document = model->document = json_incref(safetensors_document(file));
    if (g_strcmp0(json_string_value(json_object_get(document, "kind")), "rul") != 0)
        return fail_null(error, RULD_ERROR_INVALID,
                         "this file holds no model of remaining life; `ruld train` makes one");
    model->schema = schema_from_json(json_object_get(document, "schema"), error);
    if (!model->schema ||
        !predictor_read(&model->predictor, model->schema->rules.sensors, file, error))
        return NULL;
    json_unpack(document, "{s{sF sF}}", "baseline", "shape", &model->baseline.shape, "scale",
                &model->baseline.scale);
    const char *fingerprints = json_string_value(json_object_get(document, "fingerprints"));
    size_t size = 0;
    model->fingerprints = fingerprints ? (guint32 *)g_base64_decode(fingerprints, &size) : NULL;
    model->fingerprint_count = size / sizeof(guint32);
    json_object_del(document, "fingerprints");
    return g_steal_pointer(&model);
}

struct model *model_load(const char *path, GError **error)
{
    char *contents;
    size_t size;
    if (!g_file_get_contents(path, &contents, &size, error))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_take(contents, size);
    struct model *model = model_from_bytes(bytes, error);
    if (!model)
        g_prefix_error(error, "%s: ", path);
    return model;
}

struct model *model_ref(const struct model *model)
{
    return g_atomic_rc_box_acquire((struct model *)model);
}

static void clear(void *box)
{
    struct model *model = box;
    schema_unref(model->schema);
    json_decref(model->document);
    predictor_clear(&model->predictor);
    g_free(model->fingerprints);
}

void model_unref(struct model *model)
{
    if (model)
        g_atomic_rc_box_release_full(model, clear);
}

const struct schema *model_schema(const struct model *model)
{
    return model->schema;
}

static json_t *in_units(const struct model *model, double steps)
{
    return json_measure(steps * schema_units_per_step(model->schema));
}

json_t *model_describe(const struct model *model)
{
    static const char *const shown[] = {"preset", "note", "scores", "provenance", "regimes"};
    json_t *description = json_pack("{so ss}", "cap", in_units(model, model_cap(model)), "unit",
                                    schema_unit(model->schema));
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        json_object_set_new(description, shown[i],
                            json_deep_copy(json_object_get(model->document, shown[i])));
    return description;
}

double model_cap(const struct model *model)
{
    return model->predictor.cap;
}

size_t model_regimes(const struct model *model)
{
    return predictor_regimes(&model->predictor);
}

const struct baseline *model_baseline(const struct model *model)
{
    return model->baseline.shape > 0 && model->baseline.scale > 0 ? &model->baseline : NULL;
}

gboolean model_trained_on(const struct model *model, const struct life *life)
{
    return survey_has_life(model->fingerprints, model->fingerprint_count, life,
                           model->schema->rules.sensors);
}

static const json_t *of_regime(const struct model *model, size_t regime, const char *key)
{
    return json_object_get(json_array_get(json_object_get(model->document, "regimes"), regime),
                           key);
}

double model_regime_share(const struct model *model, size_t regime)
{
    return json_number_value(of_regime(model, regime, "share"));
}

struct sensor_statistics model_sensor_statistics(const struct model *model, size_t regime,
                                                 size_t sensor)
{
    const json_t *values =
        json_object_get(of_regime(model, regime, "sensors"), model->schema->sensors[sensor]);
    if (!values)
        return (struct sensor_statistics){NAN, NAN};
    return (struct sensor_statistics){json_number_value(json_object_get(values, "mean")),
                                      json_number_value(json_object_get(values, "deviation"))};
}

size_t model_state_floats(const struct model *model)
{
    return predictor_state_floats(&model->predictor);
}

struct model_workspace *model_workspace_new(const struct model *model)
{
    struct model_workspace *workspace =
        g_malloc0(sizeof *workspace + predictor_scratch_floats(&model->predictor) * sizeof(float));
    workspace->model = model_ref(model);
    return workspace;
}

void model_workspace_free(struct model_workspace *workspace)
{
    if (workspace)
        model_unref(workspace->model);
    g_free(workspace);
}

void model_advance(struct model_workspace *workspace, const struct model_step *steps, size_t count)
{
    predictor_advance(&workspace->model->predictor, steps, count, workspace->scratch);
}

void model_gate(struct model_workspace *workspace, const float *values, float *posterior)
{
    predictor_gate(&workspace->model->predictor, values, workspace->scratch, posterior);
}

double model_failure_probability(const struct model *model, const struct prediction *prediction,
                                 double horizon)
{
    /* Beyond the cap the model knows only what is all but settled before it. */
    if (isnan(prediction->lower) || (horizon > model_cap(model) && isnan(prediction->upper)))
        return NAN;
    return distribution_cdf(prediction->knots, horizon);
}

static int by_contribution(const void *a, const void *b, void *contributions)
{
    const float left = ((float *)contributions)[*(const size_t *)a];
    const float right = ((float *)contributions)[*(const size_t *)b];
    return (left > right) - (left < right);
}

/* Those that shorten life most come first. */
static json_t *rank_sensors(const struct model *model, const float *values, float *contributions)
{
    const struct regimes *regimes = &model->predictor.regimes;
    g_autofree size_t *order = g_new(size_t, regimes->sensors);
    for (size_t i = 0; i < regimes->sensors; i++)
        order[i] = i;
    g_qsort_with_data(order, (int)regimes->sensors, sizeof *order, by_contribution, contributions);
    float posterior[MOST_REGIMES];
    regimes_gate(regimes, values, posterior);
    json_t *ranked = json_array();
    for (const size_t *i = order; i < order + regimes->sensors; i++)
        json_array_append_new(ranked,
                              json_pack("{ss so so so ss*}", "name", model->schema->sensors[*i],
                                        "contribution", in_units(model, contributions[*i]), "value",
                                        json_measure(values[*i]), "expected",
                                        json_measure(regimes_healthy(regimes, *i, posterior)),
                                        "unit", schema_sensor_unit(model->schema, *i)));
    return ranked;
}

json_t *model_explain(struct model_workspace *workspace, const float *before,
                      const struct life *recent)
{
    const struct model *model = workspace->model;
    const struct predictor *predictor = &model->predictor;
    const size_t sensors = predictor->regimes.sensors;
    const float *values = recent->values + (recent->steps - 1) * sensors;
    float posterior[MOST_REGIMES], healthy_rul = NAN;
    const size_t regime = predictor_gate(predictor, values, workspace->scratch, posterior);
    json_t *gate = json_array();
    for (size_t r = 0; r < model_regimes(model); r++)
        json_array_append_new(gate, json_measure(posterior[r]));
    g_autofree float *contributions = g_new0(float, sensors);
    const gboolean computed = attribution_compute(predictor, before, recent, workspace->scratch,
                                                  contributions, &healthy_rul);
    return json_pack("{so si so so}", "gate", gate, "regime", (int)regime, "healthy_rul",
                     in_units(model, healthy_rul), "sensors",
                     computed ? rank_sensors(model, values, contributions) : json_array());
}
