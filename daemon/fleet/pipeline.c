#include "daemon/fleet/pipeline.h"

#include "daemon/fleet/track.h"

/* Raise this when saved state changes its layout or its meaning: checkpoints are then made anew. */
#define STATE_REVISION 1

static int64_t fingerprint(const struct pipeline *pipeline)
{
    g_autoptr(json_t) rules = json_deep_copy(pipeline->schema->json);
    json_object_del(rules, "tags");
    json_object_del(rules, "units");
    json_object_set_new(rules, "alarms", watch_rules_to_json(&pipeline->watch, pipeline->schema));
    g_autofree char *text = json_dumps(rules, JSON_SORT_KEYS);
    g_autofree char *all = g_strdup_printf("%d %u %s", STATE_REVISION, pipeline->version, text);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
    digest[15] = '\0';
    return g_ascii_strtoll(digest, NULL, 16);
}

struct pipeline *pipeline_new(const struct settings *fleet, const struct model *model,
                              uint32_t version, GError **error)
{
    struct schema *schema = model ? schema_for_model(fleet->schema, model_schema(model), error)
                                  : schema_ref(fleet->schema);
    if (!schema)
        return NULL;
    struct pipeline *pipeline = g_atomic_rc_box_new0(struct pipeline);
    pipeline->schema = schema;
    pipeline->version = version;
    pipeline->watch = fleet->watch;
    watch_rules_resolve(&pipeline->watch, model);
    pipeline->fingerprint = fingerprint(pipeline);
    const struct schema *read = model ? model_schema(model) : schema;
    pipeline->input_count = read->rules.sensors;
    pipeline->inputs = g_new(size_t, pipeline->input_count);
    for (size_t i = 0; i < pipeline->input_count; i++)
        pipeline->inputs[i] = (size_t)schema_find_sensor(schema, read->sensors[i]);
    pipeline->model = model ? model_ref(model) : NULL;
    pipeline->state_floats = model ? model_state_floats(model) : 0;
    pipeline->fresh_state = g_new0(float, pipeline->state_floats + 1);
    return pipeline;
}

struct pipeline *pipeline_ref(const struct pipeline *pipeline)
{
    return g_atomic_rc_box_acquire((struct pipeline *)pipeline);
}

static void clear(void *box)
{
    struct pipeline *pipeline = box;
    wave_free(pipeline->live);
    g_clear_pointer(&pipeline->model, model_unref);
    schema_unref(pipeline->schema);
    g_free(pipeline->fresh_state);
    g_free(pipeline->inputs);
}

void pipeline_unref(struct pipeline *pipeline)
{
    if (pipeline)
        g_atomic_rc_box_release_full(pipeline, clear);
}

json_t *pipeline_span_json(const struct pipeline *pipeline, double steps)
{
    return json_measure(steps * schema_units_per_step(pipeline->schema));
}
