#include "daemon/fleet/admin.h"

#include "daemon/fleet/rebuild.h"
#include "daemon/formats/clock.h"
#include "daemon/limits.h"
#include "daemon/log.h"
#include "daemon/store/catalog.h"
#include "daemon/store/paperwork.h"

#define SETTLE_MS 10000

struct operation {
    struct site *site;
    struct fleet_change change;
    admin_done *done;
    void *data;

    /* The fleet as it was when the turn came, and then as it will be. */
    struct fleet_row row;
    gboolean created, has_assets;
    struct settings *settings;
    struct pipeline *pipeline;

    struct model *model; /* the one added or activated */
    char *description;
    uint32_t previous; /* the version that was active */
};

static void begin(struct operation *operation);

json_t *admin_decision(const char *action, uint32_t version, uint32_t previous, const char *by,
                       const char *reason)
{
    return json_pack("{s:o, s:s, s:i, s:o?, s:s?, s:s?}", "time",
                     clock_to_json(CLOCK_TIME, g_get_real_time()), "action", action, "version",
                     (int)version, "previous", previous ? json_integer(previous) : NULL, "by", by,
                     "reason", reason);
}

static void finish(struct operation *operation, const GError *error)
{
    const struct fleet_changed changed = {
        .fleet = error ? NULL : site_fleet_by_id(operation->site, operation->row.id),
        .created = operation->created,
        .version = operation->change.version,
        .model = operation->model,
    };
    operation->done(operation->data, &changed, error);
    g_free((char *)operation->change.fleet);
    g_free((char *)operation->change.by);
    g_free((char *)operation->change.reason);
    json_decref(operation->change.settings);
    g_clear_pointer(&operation->change.model, g_bytes_unref);
    g_clear_pointer(&operation->model, model_unref);
    settings_unref(operation->settings);
    pipeline_unref(operation->pipeline);
    g_free((char *)operation->row.settings);
    g_free(operation->description);
    g_free(operation);
}

static void end_turn(struct site *site)
{
    g_queue_pop_head(&site->fleet_changes);
    if (site->fleet_changes.length)
        begin(g_queue_peek_head(&site->fleet_changes));
}

static void abandon(struct operation *operation, const GError *error)
{
    end_turn(operation->site);
    finish(operation, error);
}

static void settled(void *data)
{
    finish(data, NULL);
}

static void saved(void *data, const GError *error)
{
    struct operation *operation = data;
    struct site *site = operation->site;
    const struct fleet_row *row = &operation->row;
    if (error) {
        abandon(operation, error);
        return;
    }
    if (operation->change.remove)
        site_remove_fleet(site, site_fleet_by_id(site, row->id));
    else
        site_put_fleet(site, row->id, row->name, operation->settings, operation->pipeline);
    if (operation->change.activate)
        log_info("fleet \"%s\" now serves model %u", row->name, row->active_model);
    g_autoptr(json_t) news = json_pack("{s:s}", "fleet", row->name);
    site_announce(site, "fleet", row->id, 0, news);
    end_turn(site);
    rebuild_await_fleet(site, row->id, SETTLE_MS, settled, operation);
}

static gboolean save(struct store *store, void *data, GError **error)
{
    struct operation *operation = data;
    const struct fleet_change *change = &operation->change;
    if (change->remove)
        return store_delete_fleet(store, operation->row.id, error);
    if (!store_save_fleet(store, &operation->row, operation->settings->schema, error))
        return FALSE;
    if (change->model)
        store_add_model(store, operation->row.id, change->version, change->model,
                        operation->description);
    if (change->activate) {
        g_autoptr(json_t) decision =
            admin_decision(change->roll_back ? "rolled_back" : "activated", change->version,
                           operation->previous, change->by, change->reason);
        g_autoptr(GString) text = json_write(decision);
        store_add_decision(store, operation->row.id, text->str);
    }
    return TRUE;
}

static void prepared(void *data, const GError *error)
{
    struct operation *operation = data;
    if (error) {
        abandon(operation, error);
        return;
    }
    store_submit(
        operation->site->store,
        &(struct store_write){.kind = operation->change.remove ? WRITE_VITAL : WRITE_REQUEST,
                              .apply = save,
                              .done = saved,
                              .data = operation});
}

static gboolean load_model(struct store_reader *reader, struct operation *operation, GError **error)
{
    struct fleet_change *change = &operation->change;
    if (!change->model && !change->activate)
        return TRUE;
    if (change->roll_back &&
        !(change->version = store_previous_model(reader, operation->row.id, operation->previous)))
        return store_reader_check(reader, error) &&
               fail(error, RULD_ERROR_CONFLICT, "no model was active before this one");
    g_autoptr(GBytes) file =
        change->model ? g_bytes_ref(change->model)
                      : store_read_model(reader, operation->row.id, change->version, error);
    operation->model = file ? model_from_bytes(file, error) : NULL;
    if (!operation->model || !change->model)
        return operation->model != NULL;
    g_autoptr(json_t) description = model_describe(operation->model);
    operation->description = g_string_free(json_write(description), FALSE);
    change->version = store_next_model(reader, operation->row.id);
    return store_reader_check(reader, error);
}

/* Stored readings know sensors by their place, so those that a fleet has keep theirs. */
static json_t *keep_sensor_order(const struct schema *stated, const struct schema *stored)
{
    json_t *names = json_array();
    for (char **name = stored->sensors; *name; name++) {
        const ptrdiff_t index = schema_find_sensor(stated, *name);
        if (index >= 0)
            json_array_append_new(names, json_string(stated->sensors[index]));
    }
    for (char **name = stated->sensors; *name; name++)
        if (schema_find_sensor(stored, *name) < 0)
            json_array_append_new(names, json_string(*name));
    return names;
}

static gboolean work_out_settings(struct operation *operation, GError **error)
{
    const struct fleet_change *change = &operation->change;
    const struct settings *old = operation->settings;
    if (old && !change->settings)
        return TRUE;
    g_autoptr(json_t) stated = change->settings
                                   ? json_deep_copy(change->settings)
                                   : settings_json_for_model(model_schema(operation->model));
    if (change->merge && old) {
        g_autoptr(json_t) kept = json_deep_copy(old->json);
        json_object_update_missing(stated, kept);
    }
    struct settings *settings = settings_from_json(stated, error);
    if (settings && old && operation->has_assets) {
        json_object_set_new(stated, "sensors", keep_sensor_order(settings->schema, old->schema));
        settings_unref(settings);
        settings = settings_from_json(stated, error);
    }
    settings_unref(operation->settings);
    operation->settings = settings;
    return settings != NULL;
}

static gboolean prepare(struct store_reader *reader, void *data, GError **error)
{
    struct operation *operation = data;
    const struct fleet_change *change = &operation->change;
    if (change->id && change->id != operation->row.id)
        return fail(error, RULD_ERROR_NOT_FOUND, "the fleet has been deleted");
    if (operation->created) {
        if (change->remove || change->merge || (!change->settings && !change->model))
            return fail(error, RULD_ERROR_NOT_FOUND, "there is no fleet \"%s\"", change->fleet);
        if (!schema_check_name(change->fleet, "fleet", error))
            return FALSE;
        if (store_count_fleets(reader) >= LIMIT_FLEETS)
            return fail(error, RULD_ERROR_TOO_LARGE, "a daemon holds %d fleets at most",
                        LIMIT_FLEETS);
    }
    if (!load_model(reader, operation, error) || !work_out_settings(operation, error))
        return FALSE;
    const struct settings *settings = operation->settings;
    g_autoptr(pipeline_auto) offered =
        operation->model ? pipeline_new(settings, operation->model, change->version, error) : NULL;
    if (operation->model && !offered)
        return FALSE;

    g_autoptr(pipeline_auto) old = operation->pipeline;
    operation->pipeline = change->activate ? g_steal_pointer(&offered)
                                           : pipeline_new(settings, old ? old->model : NULL,
                                                          old ? old->version : 0, error);
    if (!operation->pipeline) {
        g_prefix_error(error, "these settings do not fit the active model: ");
        return FALSE;
    }
    operation->row.active_model = operation->pipeline->version;
    operation->row.settings = g_string_free(json_write(operation->settings->json), FALSE);
    return TRUE;
}

static void begin(struct operation *operation)
{
    const struct fleet *fleet = site_fleet(operation->site, operation->change.fleet, NULL);
    operation->row.name = operation->change.fleet;
    operation->created = !fleet;
    if (fleet) {
        operation->row.id = fleet->id;
        operation->previous = fleet->pipeline->version;
        operation->has_assets = g_hash_table_size(fleet->assets) > 0;
        operation->settings = settings_ref(fleet->settings);
        operation->pipeline = pipeline_ref(fleet->pipeline);
    }
    pool_submit(operation->site->readers, prepare, prepared, operation);
}

void admin_submit(struct site *site, const struct fleet_change *change, admin_done *done,
                  void *data)
{
    struct operation *operation = g_new(struct operation, 1);
    *operation = (struct operation){.site = site, .change = *change, .done = done, .data = data};
    operation->change.fleet = g_strdup(change->fleet);
    operation->change.by = g_strdup(change->by);
    operation->change.reason = g_strdup(change->reason);
    operation->change.activate |= change->roll_back;
    json_incref(change->settings);
    if (change->model)
        g_bytes_ref(change->model);
    g_queue_push_tail(&site->fleet_changes, operation);
    if (site->fleet_changes.length == 1)
        begin(operation);
}
