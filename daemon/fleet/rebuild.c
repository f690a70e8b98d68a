#include "daemon/fleet/rebuild.h"

#include "daemon/fleet/live.h"
#include "daemon/fleet/replay.h"
#include "daemon/log.h"

#define GROUP_ASSETS 32
#define URGENT_GROUPS 2 /* leaves a helper free for parsing */
#define WATCH_MS 10

/* Assets in line for one pool. An id whose asset has since moved to the other line is passed over.
 */
struct line {
    GQueue ids;
    int groups; /* under way */
};

struct rebuild {
    uv_idle_t dispatcher;
    uv_timer_t watch;
    int open_handles;
    struct site *site;
    struct line urgent, background;
    GQueue fleet_waiters;
};

struct waiter {
    uint64_t revision;
    completion *done;
    void *data;
};

struct fleet_waiter {
    uint32_t fleet;
    uint64_t deadline_ms;
    callback *done;
    void *data;
};

/* Some assets of one fleet, for one worker. */
struct group {
    struct site *site;
    struct line *line;
    struct pipeline *pipeline;
    size_t count;
    struct replayed {
        uint32_t asset;
        struct track *track;
        uint64_t revision;
        GError *error;
    } outcomes[GROUP_ASSETS];
};

static void dispatch(uv_idle_t *dispatcher);

static gboolean is_rebuilding(const struct asset *asset)
{
    return asset->queued || asset->replaying;
}

void rebuild_request(struct site *site, struct asset *asset, enum rebuild_priority priority)
{
    struct rebuild *rebuild = site->rebuild;
    if (asset->replaying || asset->queued >= priority)
        return; /* the end of a replay looks whether another is needed */
    asset->fleet->rebuilding += !is_rebuilding(asset);
    asset->queued = priority;
    if (priority == REBUILD_NEXT)
        g_queue_push_head(&rebuild->urgent.ids, GUINT_TO_POINTER(asset->id));
    else
        g_queue_push_tail(priority == REBUILD_SOON ? &rebuild->urgent.ids
                                                   : &rebuild->background.ids,
                          GUINT_TO_POINTER(asset->id));
    uv_idle_start(&rebuild->dispatcher, dispatch);
}

void rebuild_fleet(struct site *site, struct fleet *fleet)
{
    for (uint32_t id = 0; id < site->assets->len; id++) {
        struct asset *asset = site_asset(site, id);
        if (asset && asset->fleet == fleet)
            rebuild_request(site, asset, REBUILD_SOMETIME);
    }
}

void rebuild_await(struct site *site, struct asset *asset, enum rebuild_priority priority,
                   uint64_t revision, completion *done, void *data)
{
    struct waiter *waiter = g_new(struct waiter, 1);
    *waiter = (struct waiter){.revision = revision, .done = done, .data = data};
    asset->waiters = g_slist_prepend(asset->waiters, waiter);
    rebuild_request(site, asset, priority);
}

/* Calls those who wait for no more than a revision. */
static void release_waiters(struct asset *asset, uint64_t revision, const GError *error)
{
    g_autoptr(GSList) waiters = g_slist_reverse(g_steal_pointer(&asset->waiters));
    for (const GSList *link = waiters; link; link = link->next) {
        struct waiter *waiter = link->data;
        if (waiter->revision > revision) {
            asset->waiters = g_slist_prepend(asset->waiters, waiter);
            continue;
        }
        waiter->done(waiter->data, error);
        g_free(waiter);
    }
}

void rebuild_forget(struct asset *asset)
{
    asset->fleet->rebuilding -= is_rebuilding(asset);
    g_autoptr(GError) error =
        g_error_new(RULD_ERROR, RULD_ERROR_NOT_FOUND, "the asset has been deleted");
    release_waiters(asset, UINT64_MAX, error);
}

static void give_up(struct site *site, struct asset *asset, const GError *error)
{
    if (!site->stopping)
        log_error("cannot rebuild the asset \"%s\" of \"%s\": %s", asset->name, asset->fleet->name,
                  error->message);
    g_clear_pointer(&asset->arrivals, g_byte_array_unref);
    g_clear_pointer(&asset->track, track_free);
    release_waiters(asset, UINT64_MAX, error);
}

static void install(struct site *site, struct asset *asset, struct replayed *outcome)
{
    asset->replaying = false;
    if (--asset->fleet->rebuilding == 0)
        asset->fleet->starting = FALSE;
    if (outcome->error) {
        give_up(site, asset, outcome->error);
        return;
    }
    track_free(asset->track);
    asset->track = g_steal_pointer(&outcome->track);
    asset->covered = outcome->revision;
    asset->needed = asset->rewritten;
    live_catch_up(site, asset);

    const gboolean right = asset->needed <= asset->covered;
    release_waiters(asset, right ? UINT64_MAX : asset->covered, NULL);
    if (!right)
        rebuild_request(site, asset, REBUILD_SOON);
    else if (asset->track->pipeline->fingerprint != asset->fleet->pipeline->fingerprint)
        rebuild_request(site, asset, REBUILD_SOMETIME);
}

static void group_done(void *data, G_GNUC_UNUSED const GError *error)
{
    struct group *group = data;
    struct site *site = group->site;
    for (size_t i = 0; i < group->count; i++) {
        struct replayed *outcome = &group->outcomes[i];
        struct asset *asset = site_asset(site, outcome->asset);
        if (asset)
            install(site, asset, outcome);
        track_free(outcome->track);
        g_clear_error(&outcome->error);
    }
    group->line->groups--;
    pipeline_unref(group->pipeline);
    g_free(group);
    uv_idle_start(&site->rebuild->dispatcher, dispatch);
}

static gboolean replay_group(struct store_reader *reader, void *data, G_GNUC_UNUSED GError **error)
{
    struct group *group = data;
    g_autoptr(wave_auto) wave = wave_new(group->pipeline, 1);
    const struct replayer replayer = {.store = group->site->store,
                                      .reader = reader,
                                      .pipeline = group->pipeline,
                                      .wave = wave,
                                      .abort = &group->site->stopping};
    for (size_t i = 0; i < group->count; i++) {
        struct replayed *outcome = &group->outcomes[i];
        outcome->track =
            replay_asset(&replayer, outcome->asset, &outcome->revision, &outcome->error);
    }
    return TRUE;
}

static void start_group(struct rebuild *rebuild, struct line *line, struct pool *pool)
{
    struct site *site = rebuild->site;
    const gboolean urgent = line == &rebuild->urgent;
    struct group *group = g_new0(struct group, 1);
    for (gboolean alone = FALSE; line->ids.length && group->count < GROUP_ASSETS && !alone;
         g_queue_pop_head(&line->ids)) {
        struct asset *asset = site_asset(site, GPOINTER_TO_UINT(g_queue_peek_head(&line->ids)));
        if (!asset || !asset->queued || (asset->queued > REBUILD_SOMETIME) != urgent)
            continue;
        if (group->pipeline && group->pipeline != asset->fleet->pipeline)
            break;
        if (site->stopping && !urgent) {
            asset->queued = REBUILD_NONE;
            asset->fleet->rebuilding--;
            continue;
        }
        alone = asset->queued == REBUILD_NEXT;
        asset->queued = REBUILD_NONE;
        asset->replaying = true;
        group->pipeline = asset->fleet->pipeline;
        group->outcomes[group->count++].asset = asset->id;
    }
    if (group->count == 0) {
        g_free(group);
        return;
    }
    group->site = site;
    group->line = line;
    pipeline_ref(group->pipeline);
    line->groups++;
    pool_submit(pool, replay_group, group_done, group);
}

static void dispatch(uv_idle_t *dispatcher)
{
    struct rebuild *rebuild = dispatcher->data;
    uv_idle_stop(dispatcher);
    while (rebuild->urgent.ids.length && rebuild->urgent.groups < URGENT_GROUPS)
        start_group(rebuild, &rebuild->urgent, rebuild->site->helpers);
    while (rebuild->background.ids.length && rebuild->background.groups < 2)
        start_group(rebuild, &rebuild->background, rebuild->site->replays);
}

static gboolean is_settled(const struct site *site, uint32_t id)
{
    const struct fleet *fleet = site_fleet_by_id(site, id);
    return !fleet || !fleet->rebuilding || site->stopping;
}

static void watch_fleets(uv_timer_t *watch)
{
    struct rebuild *rebuild = watch->data;
    for (guint left = rebuild->fleet_waiters.length; left > 0; left--) {
        struct fleet_waiter *waiter = g_queue_pop_head(&rebuild->fleet_waiters);
        if (!is_settled(rebuild->site, waiter->fleet) &&
            uv_now(watch->loop) < waiter->deadline_ms) {
            g_queue_push_tail(&rebuild->fleet_waiters, waiter);
            continue;
        }
        waiter->done(waiter->data);
        g_free(waiter);
    }
    if (!rebuild->fleet_waiters.length)
        uv_timer_stop(watch);
}

void rebuild_await_fleet(struct site *site, uint32_t fleet, uint64_t timeout_ms, callback *done,
                         void *data)
{
    if (is_settled(site, fleet)) {
        done(data);
        return;
    }
    struct rebuild *rebuild = site->rebuild;
    struct fleet_waiter *waiter = g_new(struct fleet_waiter, 1);
    *waiter = (struct fleet_waiter){
        .fleet = fleet, .deadline_ms = uv_now(site->loop) + timeout_ms, .done = done, .data = data};
    g_queue_push_tail(&rebuild->fleet_waiters, waiter);
    if (!uv_is_active((uv_handle_t *)&rebuild->watch))
        uv_timer_start(&rebuild->watch, watch_fleets, WATCH_MS, WATCH_MS);
}

struct rebuild *rebuild_new(struct site *site)
{
    struct rebuild *rebuild = g_new(struct rebuild, 1);
    *rebuild = (struct rebuild){.site = site, .open_handles = 2};
    uv_idle_init(site->loop, &rebuild->dispatcher);
    uv_timer_init(site->loop, &rebuild->watch);
    rebuild->dispatcher.data = rebuild;
    rebuild->watch.data = rebuild;
    return rebuild;
}

gboolean rebuild_idle(const struct rebuild *rebuild)
{
    return !rebuild->urgent.ids.length && !rebuild->background.ids.length &&
           !rebuild->fleet_waiters.length;
}

static void closed(uv_handle_t *handle)
{
    struct rebuild *rebuild = handle->data;
    if (--rebuild->open_handles == 0)
        g_free(rebuild);
}

void rebuild_close(struct rebuild *rebuild)
{
    uv_close((uv_handle_t *)&rebuild->dispatcher, closed);
    uv_close((uv_handle_t *)&rebuild->watch, closed);
}
