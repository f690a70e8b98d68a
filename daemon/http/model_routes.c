#include "daemon/fleet/admin.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"
#include "daemon/jobs/comparison.h"
#include "daemon/jobs/scorecard.h"
#include "daemon/store/catalog.h"
#include "daemon/store/paperwork.h"

#define DECISIONS_LISTED 200

struct model_state {
    struct request *request;
    uint32_t fleet, version;
    GBytes *file;
    struct comparison *comparison;
    struct pipeline *pipeline;
};

static void clear_state(void *data)
{
    struct model_state *state = data;
    comparison_free(state->comparison);
    pipeline_unref(state->pipeline);
}

static gboolean argument_version(const struct request *request, uint32_t *version, GError **error)
{
    int64_t number = 0;
    const gboolean valid = argument_id(request, "version", &number, error);
    *version = (uint32_t)number;
    return valid;
}

static json_t *list_models(struct store_reader *reader, void *data, G_GNUC_UNUSED GError **error)
{
    const struct model_state *state = data;
    return json_pack("{s:o?, s:o, s:o}", "active",
                     state->version ? json_integer(state->version) : NULL, "models",
                     store_list_models(reader, state->fleet), "decisions",
                     store_list_decisions(reader, state->fleet, DECISIONS_LISTED));
}

gboolean get_models(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    if (!fleet)
        return FALSE;
    struct model_state *state = request_state(request, sizeof *state, NULL);
    *state = (struct model_state){.fleet = fleet->id, .version = fleet->pipeline->version};
    answer_after_writes(request, list_models, state);
    return TRUE;
}

static void reply_model(struct request *request, unsigned status,
                        const struct fleet_changed *changed, const GError *error)
{
    if (error) {
        reply_error(request, error);
        return;
    }
    const struct fleet *fleet = changed->fleet;
    json_t *object = json_pack("{s:I, s:b, s:I}", "version", (json_int_t)changed->version, "active",
                               fleet && fleet->pipeline->version == changed->version, "rebuilding",
                               (json_int_t)(fleet ? fleet->rebuilding : 0));
    json_object_update_missing_new(object, model_describe(changed->model));
    reply_json(request, status, object);
}

static void added(void *request, const struct fleet_changed *changed, const GError *error)
{
    reply_model(request, 201, changed, error);
}

gboolean post_model(struct request *request, GError **error)
{
    struct fleet_change change = {.fleet = request_parameter(request, "fleet"),
                                  .by = request_caller(request),
                                  .reason = "It was uploaded to be active."};
    if (!argument_switch(request, "activate", &change.activate, error))
        return FALSE;
    const GString *body = request_body(request);
    g_autoptr(GBytes) file = g_bytes_new(body->str, body->len);
    change.model = file;
    admin_submit(request_site(request), &change, added, request);
    return TRUE;
}

static void activated(void *request, const struct fleet_changed *changed, const GError *error)
{
    reply_model(request, 200, changed, error);
}

static gboolean switch_model(struct request *request, struct fleet_change *change, GError **error)
{
    g_autoptr(json_t) body =
        argument_options(request, (const char *const[]){"comment", NULL}, error);
    if (!body)
        return FALSE;
    change->fleet = request_parameter(request, "fleet");
    change->by = request_caller(request);
    change->reason = json_string_value(json_object_get(body, "comment"));
    admin_submit(request_site(request), change, activated, request);
    return TRUE;
}

gboolean activate_model(struct request *request, GError **error)
{
    struct fleet_change change = {.activate = TRUE};
    return argument_version(request, &change.version, error) &&
           switch_model(request, &change, error);
}

gboolean roll_back_model(struct request *request, GError **error)
{
    return switch_model(request, &(struct fleet_change){.roll_back = TRUE}, error);
}

static json_t *compare(struct store_reader *reader, void *data, GError **error)
{
    return comparison_run(reader, ((struct model_state *)data)->comparison, error);
}

gboolean get_comparison(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    struct model_state *state = request_state(request, sizeof *state, clear_state);
    if (!fleet || !argument_version(request, &state->version, error))
        return FALSE;
    state->comparison = comparison_new(request_site(request), fleet, state->version);
    answer_at_leisure(request, compare, state);
    return TRUE;
}

static json_t *score(struct store_reader *reader, void *data, GError **error)
{
    const struct model_state *state = data;
    return scorecard_run(reader, state->fleet, state->pipeline,
                         &request_site(state->request)->stopping, error);
}

gboolean get_scorecard(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    if (!fleet)
        return FALSE;
    struct model_state *state = request_state(request, sizeof *state, clear_state);
    *state = (struct model_state){
        .request = request, .fleet = fleet->id, .pipeline = pipeline_ref(fleet->pipeline)};
    answer_at_leisure(request, score, state);
    return TRUE;
}

static gboolean read_file(struct store_reader *reader, void *data, GError **error)
{
    struct model_state *state = data;
    state->file = store_read_model(reader, state->fleet, state->version, error);
    return state->file != NULL;
}

static void send_file(void *data, const GError *error)
{
    struct model_state *state = data;
    if (error) {
        reply_error(state->request, error);
        return;
    }
    g_autofree char *disposition =
        g_strdup_printf("attachment; filename=\"model-%u.safetensors\"", state->version);
    reply_header(state->request, "Content-Disposition", disposition);
    reply_bytes(state->request, 200, "application/octet-stream", state->file);
}

gboolean get_model_file(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    struct model_state *state = request_state(request, sizeof *state, NULL);
    if (!fleet || !argument_version(request, &state->version, error))
        return FALSE;
    state->request = request;
    state->fleet = fleet->id;
    pool_submit(request_site(request)->readers, read_file, send_file, state);
    return TRUE;
}
