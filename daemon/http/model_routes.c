#include "daemon/fleet/admin.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"
#include "daemon/store/catalog.h"

struct model_state {
    struct request *request;
    uint32_t fleet, version;
    GBytes *file;
};

static gboolean argument_version(const struct request *request, uint32_t *version, GError **error)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(request_parameter(request, "version"), 10, 1, G_MAXINT, &number,
                                    NULL))
        return fail(error, RULD_ERROR_NOT_FOUND, "a model's version is a whole number from 1");
    *version = (uint32_t)number;
    return TRUE;
}

static json_t *list_models(struct store_reader *reader, void *data, G_GNUC_UNUSED GError **error)
{
    const struct model_state *state = data;
    return json_pack("{s:o?, s:o}", "active", state->version ? json_integer(state->version) : NULL,
                     "models", store_list_models(reader, state->fleet));
}

gboolean get_models(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    if (!fleet)
        return FALSE;
    struct model_state *state = request_state(request, sizeof *state, NULL);
    *state = (struct model_state){.fleet = fleet->id, .version = fleet->pipeline->version};
    answer_later(request, list_models, state);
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
    struct fleet_change change = {.fleet = request_parameter(request, "fleet")};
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

gboolean activate_model(struct request *request, GError **error)
{
    struct fleet_change change = {.fleet = request_parameter(request, "fleet"), .activate = TRUE};
    if (!argument_version(request, &change.version, error))
        return FALSE;
    admin_submit(request_site(request), &change, activated, request);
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
