#include "daemon/model/model.h"

#include "daemon/error.h"
#include "daemon/model/parts.h"
#include "daemon/model/predictor_file.h"
#include "daemon/model/survey.h"

/* A model without an LSTM has a cap only if it was given one. */
static gboolean read_parts(struct model *model, const struct safetensors *file, GError **error)
{
    struct knowledge *knowledge = &model->knowledge;
    if (!knowledge_read(knowledge, file, model->schema, error))
        return FALSE;
    model->has_lstm = json_object_get(model->document, "network") ||
                      !(knowledge->specs.life_law || knowledge->specs.expectations);
    if (model->has_lstm) {
        if (!predictor_read(&model->predictor, knowledge_inputs(knowledge), file, error))
            return FALSE;
        model->lstm_floats = predictor_state_floats(&model->predictor);
        model->cap = model->predictor.cap;
    } else {
        const double stated = json_number_value(json_object_get(model->document, "cap"));
        model->cap = stated >= 1 ? stated : INFINITY;
    }
    knowledge->law.mixture.cap = (float)model->cap;
    return TRUE;
}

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
    if (!model->schema || !read_parts(model, file, error))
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
    knowledge_clear(&model->knowledge);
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

json_t *model_describe(const struct model *model)
{
    static const char *const shown[] = {"preset", "note", "scores", "provenance", "regimes"};
    const struct prediction typical = {.knowledge_only = !model->has_lstm,
                                       .knowledge_share = model->knowledge.specs.life_law ? 1 : 0};
    json_t *description = json_pack("{so ss ss?}", "cap",
                                    json_measure(model->cap * schema_units_per_step(model->schema)),
                                    "unit", schema_unit(model->schema), "basis",
                                    model_gives_rul(model) ? prediction_basis(&typical) : NULL);
    json_object_set_new(description, "sensors",
                        json_deep_copy(json_object_get(model->schema->json, "sensors")));
    knowledge_describe(&model->knowledge, description);
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        json_object_set_new(description, shown[i],
                            json_deep_copy(json_object_get(model->document, shown[i])));
    return description;
}

double model_cap(const struct model *model)
{
    return model->cap;
}

gboolean model_gives_rul(const struct model *model)
{
    return model->has_lstm || model->knowledge.specs.life_law;
}

gboolean model_has_lstm(const struct model *model)
{
    return model->has_lstm;
}

size_t model_regimes(const struct model *model)
{
    return model->has_lstm ? predictor_regimes(&model->predictor) : 1;
}

const struct baseline *model_baseline(const struct model *model)
{
    return model->baseline.shape > 0 && model->baseline.scale > 0 ? &model->baseline : NULL;
}

double model_healthy_lower(const struct model *model)
{
    const float lower = model->predictor.healthy_lower;
    return lower > 0 && !model->knowledge.specs.life_law ? lower : NAN;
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
    return model->has_lstm ? json_number_value(of_regime(model, regime, "share")) : 1;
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
    return MAX(model->lstm_floats + model->knowledge.law.state_floats, 1);
}

struct model_workspace *model_workspace_new(const struct model *model)
{
    struct model_workspace *workspace = g_new0(struct model_workspace, 1);
    workspace->model = model_ref(model);
    workspace->calculators = knowledge_calculators_new(&model->knowledge);
    workspace->inputs = g_new(float, WORKSPACE_STEPS *knowledge_inputs(&model->knowledge));
    if (model->has_lstm)
        workspace->scratch = g_new0(float, predictor_scratch_floats(&model->predictor));
    return workspace;
}

void model_workspace_free(struct model_workspace *workspace)
{
    if (!workspace)
        return;
    knowledge_calculators_clear(&workspace->calculators);
    model_unref(workspace->model);
    g_free(workspace->inputs);
    g_free(workspace->scratch);
    g_free(workspace);
}

const float *workspace_inputs(struct model_workspace *workspace, size_t slot, const float *values)
{
    const struct knowledge *knowledge = &workspace->model->knowledge;
    if (!knowledge->residuals)
        return values;
    float *inputs = workspace->inputs + slot * knowledge_inputs(knowledge);
    knowledge_extend(knowledge, &workspace->calculators, values, 1, inputs);
    return inputs;
}

static void advance_lstm(struct model_workspace *workspace, const struct model_step *steps,
                         size_t count)
{
    for (size_t done = 0; done < count; done += WORKSPACE_STEPS) {
        struct model_step batch[WORKSPACE_STEPS];
        const size_t size = MIN(count - done, WORKSPACE_STEPS);
        for (size_t i = 0; i < size; i++) {
            batch[i] = steps[done + i];
            batch[i].values = workspace_inputs(workspace, i, batch[i].values);
        }
        predictor_advance(&workspace->model->predictor, batch, size, workspace->scratch);
    }
}

void model_advance(struct model_workspace *workspace, const struct model_step *steps, size_t count)
{
    const struct model *model = workspace->model;
    const size_t rest = model_state_floats(model) - model->lstm_floats;
    if (model->has_lstm)
        advance_lstm(workspace, steps, count);
    for (const struct model_step *step = steps; step < steps + count; step++) {
        float *state = step->after + model->lstm_floats;
        memmove(state, step->before + model->lstm_floats, rest * sizeof *state);
        if (model->knowledge.specs.life_law)
            life_law_advance(&model->knowledge.law, workspace->calculators.law, step->values,
                             step->age, state, model->has_lstm, step->prediction,
                             &workspace->law_answer);
        else if (!model->has_lstm)
            *step->prediction = (struct prediction){.rul = NAN, .lower = NAN, .upper = NAN};
    }
}

size_t model_gate(struct model_workspace *workspace, const float *values, float *posterior)
{
    if (workspace->model->has_lstm)
        return predictor_gate(&workspace->model->predictor, workspace_inputs(workspace, 0, values),
                              workspace->scratch, posterior);
    *posterior = 1;
    return 0;
}

double model_failure_probability(const struct model *model, const struct prediction *prediction,
                                 double horizon)
{
    /* Beyond the cap the model knows only what is all but settled before it. */
    if (isnan(prediction->lower) || (horizon > model_cap(model) && isnan(prediction->upper)))
        return NAN;
    return distribution_cdf(prediction->knots, horizon);
}
