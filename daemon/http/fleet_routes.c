#include "daemon/fleet/admin.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"

static json_t *fleet_to_json(const struct fleet *fleet)
{
    const struct pipeline *pipeline = fleet->pipeline;
    const struct fleet_counts *counts = &fleet->counts;
    json_t *object = json_pack("{s:s}", "name", fleet->name);
    json_object_update_new(object, json_deep_copy(fleet->settings->json));
    json_object_update_new(
        object,
        json_pack("{s:s, s:o?, s:I, s:I, s:{s:I, s:I, s:I, s:I}}", "unit",
                  schema_unit(pipeline->schema), "model",
                  pipeline->model ? json_integer(pipeline->version) : NULL, "assets",
                  (json_int_t)g_hash_table_size(fleet->assets), "rebuilding",
                  (json_int_t)fleet->rebuilding, "readings", "stored", (json_int_t)counts->stored,
                  "duplicates", (json_int_t)counts->duplicates, "set_aside",
                  (json_int_t)counts->set_aside, "rejected", (json_int_t)counts->rejected));
    json_object_set_new(object, "thresholds",
                        watch_rules_to_json(&pipeline->watch, pipeline->schema));
    return object;
}

static int compare_fleets(const void *a, const void *b)
{
    return strcmp(((const struct fleet *)a)->name, ((const struct fleet *)b)->name);
}

gboolean get_fleets(struct request *request, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GList) fleets =
        g_list_sort(g_hash_table_get_values(request_site(request)->fleets), compare_fleets);
    json_t *array = json_array();
    for (const GList *link = fleets; link; link = link->next)
        json_array_append_new(array, fleet_to_json(link->data));
    reply_json(request, 200, json_pack("{s:o}", "fleets", array));
    return TRUE;
}

gboolean get_fleet(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    if (fleet)
        reply_json(request, 200, fleet_to_json(fleet));
    return fleet != NULL;
}

static void changed(void *request, const struct fleet_changed *changed, const GError *error)
{
    if (error)
        reply_error(request, error);
    else if (changed->fleet)
        reply_json(request, changed->created ? 201 : 200, fleet_to_json(changed->fleet));
    else
        reply_json(request, 204, NULL);
}

struct edit {
    struct request *request;
    struct fleet_change change;
};

static void clear_edit(void *edit)
{
    json_decref(((struct edit *)edit)->change.settings);
}

static gboolean parse(G_GNUC_UNUSED struct store_reader *reader, void *data, GError **error)
{
    struct edit *edit = data;
    json_t *settings = edit->change.settings = argument_json(edit->request, error);
    if (!settings)
        return FALSE;
    /* What GET gives may be sent back, edited. */
    static const char *const told[] = {"name",       "unit",     "model",     "assets",
                                       "rebuilding", "readings", "thresholds"};
    for (size_t i = 0; i < G_N_ELEMENTS(told); i++)
        json_object_del(settings, told[i]);
    return json_is_object(settings) ||
           fail(error, RULD_ERROR_INVALID, "a fleet's settings must be a JSON object");
}

static void parsed(void *data, const GError *error)
{
    struct edit *edit = data;
    if (error)
        reply_error(edit->request, error);
    else
        admin_submit(request_site(edit->request), &edit->change, changed, edit->request);
}

static gboolean change_settings(struct request *request, gboolean merge)
{
    struct edit *edit = request_state(request, sizeof *edit, clear_edit);
    *edit = (struct edit){request, {.fleet = request_parameter(request, "fleet"), .merge = merge}};
    pool_submit(request_site(request)->readers, parse, parsed, edit);
    return TRUE;
}

gboolean put_fleet(struct request *request, G_GNUC_UNUSED GError **error)
{
    return change_settings(request, FALSE);
}

gboolean patch_fleet(struct request *request, G_GNUC_UNUSED GError **error)
{
    return change_settings(request, TRUE);
}

gboolean delete_fleet(struct request *request, GError **error)
{
    if (!argument_only(request, (const char *const[]){NULL}, error))
        return FALSE;
    const struct fleet_change change = {.fleet = request_parameter(request, "fleet"),
                                        .remove = TRUE};
    admin_submit(request_site(request), &change, changed, request);
    return TRUE;
}
