/* Putting history right: deleting what should not be there, and releasing what was set aside. */
#include "daemon/fleet/history.h"
#include "daemon/fleet/live.h"
#include "daemon/formats/clock.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"

#define LISTED 1000

static const char *const selection_keys[] = {"asset", "run", "from", "to", NULL};

struct upkeep {
    struct request *request;
    struct selection selection;
};

static gboolean submit(struct request *request, const struct fleet *fleet, struct upkeep *upkeep,
                       struct live_write write)
{
    upkeep->request = request;
    write.fleet = fleet->id;
    write.data = upkeep;
    live_submit(request_site(request), &write);
    return TRUE;
}

static void reply_count(const struct upkeep *upkeep, const char *key, size_t count,
                        const GError *error)
{
    if (error)
        reply_error(upkeep->request, error);
    else
        reply_json(upkeep->request, 200, json_pack("{s:I}", key, (json_int_t)count));
}

static void deleted(void *data, const struct change *change, const GError *error)
{
    reply_count(data, "deleted", change->deleted, error);
}

static gboolean remove_readings(struct store *store, uint32_t fleet, void *data,
                                struct change *change, GError **error)
{
    return store_delete_readings(store, fleet, &((struct upkeep *)data)->selection, change, error);
}

gboolean delete_readings(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    struct upkeep *upkeep = request_state(request, sizeof *upkeep, NULL);
    if (!fleet || !argument_only(request, selection_keys, error) ||
        !argument_selection(request, fleet->settings->schema, &upkeep->selection, error))
        return FALSE;
    if (!upkeep->selection.asset &&
        !(request_query(request, "from") && request_query(request, "to")))
        return fail(error, RULD_ERROR_INVALID, "say what to delete: an asset, or both from and to");
    return submit(
        request, fleet, upkeep,
        (struct live_write){.kind = WRITE_VITAL, .apply = remove_readings, .done = deleted});
}

static gboolean remove_asset(struct store *store, uint32_t fleet, void *data, struct change *change,
                             GError **error)
{
    return store_delete_asset(store, fleet, ((struct upkeep *)data)->selection.asset, change,
                              error);
}

gboolean delete_asset(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    if (!fleet || !argument_only(request, (const char *const[]){NULL}, error))
        return FALSE;
    struct upkeep *upkeep = request_state(request, sizeof *upkeep, NULL);
    upkeep->selection.asset = request_parameter(request, "asset");
    return submit(request, fleet, upkeep,
                  (struct live_write){.kind = WRITE_VITAL, .apply = remove_asset, .done = deleted});
}

static void released(void *data, const struct change *change, const GError *error)
{
    reply_count(data, "released", change->stored, error);
}

static gboolean release(struct store *store, uint32_t fleet, void *data, struct change *change,
                        GError **error)
{
    return store_release_readings(store, fleet, &((struct upkeep *)data)->selection, change, error);
}

gboolean release_set_aside(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    struct upkeep *upkeep = request_state(request, sizeof *upkeep, NULL);
    if (!fleet || !argument_only(request, selection_keys, error) ||
        !argument_selection(request, fleet->settings->schema, &upkeep->selection, error))
        return FALSE;
    if (fleet->settings->schema->rules.clock == CLOCK_CYCLE &&
        !(upkeep->selection.asset && request_query(request, "from")))
        return fail(error, RULD_ERROR_INVALID,
                    "say which jump to release: its asset, and from=CYCLE");
    return submit(request, fleet, upkeep,
                  (struct live_write){.kind = WRITE_REQUEST, .apply = release, .done = released});
}

struct aside_list {
    uint32_t fleet;
    struct pipeline *pipeline;
    GArray *jumpers; /* ids of the assets that have jumps */
    GPtrArray *names;
    size_t jumps;
    json_t *readings;
};

static void clear_aside_list(void *data)
{
    struct aside_list *list = data;
    pipeline_unref(list->pipeline);
    g_array_unref(list->jumpers);
    g_ptr_array_unref(list->names);
}

static void list_future(const struct future_reading *reading, void *context)
{
    const struct aside_list *list = context;
    json_array_append_new(
        list->readings,
        json_pack("{s:s, s:s, s:o, s:o, s:o}", "asset", reading->asset, "reason", "future", "time",
                  clock_to_json(CLOCK_TIME, reading->clock), "received",
                  clock_to_json(CLOCK_TIME, reading->received_us), "values",
                  history_values_json(list->pipeline->schema, reading->values, reading->width)));
}

static json_t *list_aside(struct store_reader *reader, void *data, G_GNUC_UNUSED GError **error)
{
    struct aside_list *list = data;
    list->readings = json_array();
    const size_t future =
        store_list_future_readings(reader, list->fleet, LISTED, list_future, list);
    for (guint i = 0; i < list->jumpers->len && json_array_size(list->readings) < LISTED; i++) {
        const struct history_subject subject = {g_array_index(list->jumpers, uint32_t, i),
                                                list->pipeline};
        g_autoptr(json_t) jumps =
            history_jumps(reader, &subject, LISTED - json_array_size(list->readings));
        for (size_t j = 0; j < json_array_size(jumps); j++) {
            json_t *jump =
                json_pack("{s:s, s:s}", "asset", list->names->pdata[i], "reason", "jump");
            json_object_update(jump, json_array_get(jumps, j));
            json_array_append_new(list->readings, jump);
        }
    }
    return json_pack("{s:I, s:o}", "total", (json_int_t)future + (json_int_t)list->jumps,
                     "readings", list->readings);
}

gboolean get_set_aside(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    if (!fleet)
        return FALSE;
    struct aside_list *list = request_state(request, sizeof *list, clear_aside_list);
    *list = (struct aside_list){.fleet = fleet->id,
                                .pipeline = pipeline_ref(fleet->pipeline),
                                .jumpers = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                .names = g_ptr_array_new_with_free_func(g_free)};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, fleet->assets);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct asset *asset = value;
        if (!asset->track || !track_jumps(asset->track))
            continue;
        list->jumps += track_jumps(asset->track);
        g_array_append_val(list->jumpers, asset->id);
        g_ptr_array_add(list->names, g_strdup(asset->name));
    }
    answer_later(request, list_aside, list);
    return TRUE;
}
