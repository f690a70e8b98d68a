#include "daemon/fleet/site.h"

#include "daemon/fleet/alarm_book.h"
#include "daemon/fleet/alarms.h"
#include "daemon/fleet/live.h"
#include "daemon/fleet/rebuild.h"
#include "daemon/fleet/retention.h"
#include "daemon/jobs/trainings.h"
#include "daemon/store/catalog.h"

#define READER_THREADS 2
#define HELPER_THREADS 3
#define BACKGROUND_NICENESS 10
#define TICK_MS 500
#define TICK_ASSETS_PER_MS 10 /* a tick visits every asset, so a large site has fewer */

static void free_asset(void *data)
{
    struct asset *asset = data;
    if (!asset)
        return;
    track_free(asset->track);
    g_clear_pointer(&asset->arrivals, g_byte_array_unref);
    g_free(asset);
}

static void free_fleet(void *data)
{
    struct fleet *fleet = data;
    g_hash_table_unref(fleet->assets);
    pipeline_unref(fleet->pipeline);
    settings_unref(fleet->settings);
    g_free(fleet->name);
    g_free(fleet);
}

struct fleet *site_fleet(const struct site *site, const char *name, GError **error)
{
    struct fleet *fleet = g_hash_table_lookup(site->fleets, name);
    return fleet ? fleet
                 : fail_null(error, RULD_ERROR_NOT_FOUND,
                             "there is no fleet \"%s\"; create it with PUT /v1/fleets/{fleet}, or "
                             "by uploading a model",
                             name);
}

struct fleet *site_fleet_by_id(const struct site *site, uint32_t id)
{
    return g_hash_table_lookup(site->fleets_by_id, GUINT_TO_POINTER(id));
}

struct asset *site_asset(const struct site *site, uint32_t id)
{
    return id < site->assets->len ? site->assets->pdata[id] : NULL;
}

struct asset *fleet_asset(const struct fleet *fleet, const char *name, GError **error)
{
    struct asset *asset = g_hash_table_lookup(fleet->assets, name);
    return asset ? asset
                 : fail_null(
                       error, RULD_ERROR_NOT_FOUND,
                       "the fleet \"%s\" has no asset \"%s\"; one appears with its first reading",
                       fleet->name, name);
}

int64_t asset_newest_us(const struct asset *asset)
{
    const struct track *track = asset->track;
    return track->pipeline->schema->rules.clock == CLOCK_TIME ? stepper_newest(track->stepper).clock
                                                              : asset->heard_us;
}

void site_announce(const struct site *site, const char *type, uint32_t fleet, uint32_t asset,
                   const json_t *event)
{
    for (guint i = 0; i < site->audiences->len; i++) {
        const struct audience *audience = site->audiences->pdata[i];
        audience->hear(audience->data, type, fleet, asset, event);
    }
}

void site_announce_asset(const struct site *site, uint32_t fleet, uint32_t asset)
{
    for (guint i = 0; i < site->audiences->len; i++) {
        const struct audience *audience = site->audiences->pdata[i];
        audience->hear_asset(audience->data, fleet, asset);
    }
}

GHashTable *site_catalog(struct site *site)
{
    uv_mutex_lock(&site->catalog_mutex);
    GHashTable *catalog = g_hash_table_ref(site->catalog);
    uv_mutex_unlock(&site->catalog_mutex);
    return catalog;
}

static void publish_catalog(struct site *site)
{
    GHashTable *catalog =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)schema_unref);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, site->fleets);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct fleet *fleet = value;
        g_hash_table_insert(catalog, g_strdup(fleet->name), schema_ref(fleet->settings->schema));
    }
    uv_mutex_lock(&site->catalog_mutex);
    g_clear_pointer(&site->catalog, g_hash_table_unref);
    site->catalog = catalog;
    uv_mutex_unlock(&site->catalog_mutex);
}

struct fleet *site_put_fleet(struct site *site, uint32_t id, const char *name,
                             const struct settings *settings, const struct pipeline *pipeline)
{
    struct fleet *fleet = site_fleet_by_id(site, id);
    if (!fleet) {
        fleet = g_new(struct fleet, 1);
        *fleet = (struct fleet){
            .id = id, .name = g_strdup(name), .assets = g_hash_table_new(g_str_hash, g_str_equal)};
        g_hash_table_insert(site->fleets, fleet->name, fleet);
        g_hash_table_insert(site->fleets_by_id, GUINT_TO_POINTER(id), fleet);
    }
    g_autoptr(settings_auto) old_settings = fleet->settings;
    g_autoptr(pipeline_auto) old_pipeline = fleet->pipeline;
    fleet->settings = settings_ref(settings);
    fleet->pipeline = pipeline_ref(pipeline);
    fleet->prune_ms = 0;
    publish_catalog(site);
    if (old_pipeline && old_pipeline->fingerprint != pipeline->fingerprint)
        rebuild_fleet(site, fleet);
    return fleet;
}

void site_remove_fleet(struct site *site, struct fleet *fleet)
{
    g_autoptr(GList) assets = g_hash_table_get_values(fleet->assets);
    for (const GList *link = assets; link; link = link->next)
        site_remove_asset(site, link->data);
    alarm_book_clear(site->alarms, fleet->feed_alarm, "deleted");
    trainings_cancel_fleet(site->trainings, fleet->id);
    g_hash_table_remove(site->fleets_by_id, GUINT_TO_POINTER(fleet->id));
    g_hash_table_remove(site->fleets, fleet->name);
    publish_catalog(site);
}

struct asset *site_add_asset(struct site *site, struct fleet *fleet, uint32_t id, const char *name)
{
    const size_t size = strlen(name) + 1;
    struct asset *asset = g_malloc0(sizeof *asset + size);
    asset->id = id;
    asset->fleet = fleet;
    memcpy(asset->name, name, size);
    if (id >= site->assets->len)
        g_ptr_array_set_size(site->assets, (int)id + 1);
    site->assets->pdata[id] = asset;
    g_hash_table_insert(fleet->assets, asset->name, asset);
    return asset;
}

void site_remove_asset(struct site *site, struct asset *asset)
{
    alarms_forget_asset(site, asset);
    g_hash_table_remove(asset->fleet->assets, asset->name);
    site->assets->pdata[asset->id] = NULL;
    rebuild_forget(asset);
    free_asset(asset);
}

struct loading {
    struct site *site;
    struct store_reader *reader;
};

static gboolean load_fleet(const struct fleet_row *row, void *context, GError **error)
{
    const struct loading *loading = context;
    g_autoptr(json_t) stated = json_read(row->settings, strlen(row->settings), error);
    g_autoptr(settings_auto) settings = stated ? settings_from_json(stated, error) : NULL;
    g_autoptr(model_auto) model = NULL;
    if (settings && row->active_model) {
        g_autoptr(GBytes) file =
            store_read_model(loading->reader, row->id, row->active_model, error);
        model = file ? model_from_bytes(file, error) : NULL;
    }
    g_autoptr(pipeline_auto) pipeline =
        settings && (model || !row->active_model)
            ? pipeline_new(settings, model, row->active_model, error)
            : NULL;
    if (!pipeline) {
        g_prefix_error(error, "cannot load the fleet \"%s\": ", row->name);
        return FALSE;
    }
    site_put_fleet(loading->site, row->id, row->name, settings, pipeline);
    return TRUE;
}

static void load_asset(const struct asset_row *row, void *context)
{
    struct site *site = context;
    struct asset *asset =
        site_add_asset(site, site_fleet_by_id(site, row->fleet), row->id, row->name);
    asset->heard_us = row->heard_us;
    asset->fleet->starting = TRUE;
    rebuild_request(site, asset, REBUILD_SOMETIME);
}

static gboolean load(struct site *site, GError **error)
{
    struct loading loading = {.site = site, .reader = store_reader_open(site->store, error)};
    gboolean loaded =
        loading.reader && store_list_fleets(loading.reader, load_fleet, &loading, error);
    if (loaded) {
        store_list_assets(loading.reader, load_asset, site);
        alarm_book_load(site->alarms, loading.reader);
        loaded = store_reader_check(loading.reader, error);
    }
    store_reader_close(loading.reader);
    return loaded;
}

static void tick(uv_timer_t *timer)
{
    struct site *site = timer->data;
    if (!site->stopping) {
        alarms_tick(site);
        retention_tick(site);
        trainings_tick(site->trainings);
    }
    uv_timer_start(timer, tick, TICK_MS + site->assets->len / TICK_ASSETS_PER_MS, 0);
}

struct site *site_open(uv_loop_t *loop, const char *directory, int64_t min_free_bytes,
                       GError **error)
{
    struct site *site = g_new(struct site, 1);
    *site = (struct site){
        .loop = loop,
        .mailbox = mailbox_new(loop),
        .fleets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_fleet),
        .fleets_by_id = g_hash_table_new(NULL, NULL),
        .assets = g_ptr_array_new_with_free_func(free_asset),
        .audiences = g_ptr_array_new(),
        .no_events = g_array_new(FALSE, FALSE, sizeof(struct event)),
    };
    uv_mutex_init(&site->catalog_mutex);
    publish_catalog(site);
    site->store = store_open(directory, min_free_bytes, site->mailbox, error);
    site->live = live_new(site);
    site->rebuild = rebuild_new(site);
    site->alarms = alarm_book_new(site);
    uv_timer_init(loop, &site->tick);
    site->tick.data = site;
    uv_timer_start(&site->tick, tick, TICK_MS, 0);
    if (site->store &&
        (site->readers =
             pool_new(site->store, site->mailbox, "reader", READER_THREADS, 0, error)) &&
        (site->helpers =
             pool_new(site->store, site->mailbox, "helper", HELPER_THREADS, 0, error)) &&
        (site->replays =
             pool_new(site->store, site->mailbox, "replay", 1, BACKGROUND_NICENESS, error)) &&
        (site->analysts =
             pool_new(site->store, site->mailbox, "analyst", 1, BACKGROUND_NICENESS, error)) &&
        (site->trainings = trainings_new(site, error)) && load(site, error))
        return site;
    site_close(site);
    return NULL;
}

static gboolean is_busy(const struct site *site)
{
    return !pool_idle(site->readers) || !pool_idle(site->helpers) || !pool_idle(site->replays) ||
           !live_idle(site->live) || !rebuild_idle(site->rebuild) || site->fleet_changes.length ||
           !pool_idle(site->analysts) || !trainings_idle(site->trainings) || site->alarms->unsaved;
}

void site_close(struct site *site)
{
    site->stopping = true;
    while (is_busy(site))
        uv_run(site->loop, UV_RUN_ONCE);
    uv_close((uv_handle_t *)&site->tick, NULL);
    trainings_free(site->trainings);
    pool_free(site->analysts);
    pool_free(site->readers);
    pool_free(site->helpers);
    pool_free(site->replays);
    rebuild_close(site->rebuild);
    live_close(site->live);
    store_close(site->store);
    mailbox_close(site->mailbox);
    uv_run(site->loop, UV_RUN_NOWAIT);

    g_queue_clear_full(&site->rejections, (GDestroyNotify)json_delete);
    alarm_book_free(site->alarms);
    g_ptr_array_unref(site->audiences);
    g_ptr_array_unref(site->assets);
    g_hash_table_unref(site->fleets_by_id);
    g_hash_table_unref(site->fleets);
    g_hash_table_unref(site->catalog);
    g_array_unref(site->no_events);
    uv_mutex_destroy(&site->catalog_mutex);
    g_free(site);
}
