#include "daemon/fleet/live.h"

#include "daemon/fleet/alarms.h"
#include "daemon/fleet/rebuild.h"

#define WAVE_TRACKS 128
#define SLICE_WORK (256 * TRACK_STEP_WORK) /* about a millisecond */
#define WRITE_STEPS 128                    /* more of one asset in one write are replayed instead */
#define CHECKPOINT_STAGGER 32
#define BACKLOG_BYTES ((size_t)256 << 20)
#define CLOSING_NOTES_BYTES ((size_t)4 << 20)

struct live {
    uv_idle_t turn;
    struct site *site;
    struct notes *notes;
    GQueue committed;     /* writes whose readings are yet to be stepped */
    GPtrArray *pipelines; /* those whose waves hold tracks */
    size_t unfinished, unfinished_bytes;
    size_t work; /* in this slice */
    int64_t now_us;
};

struct pending {
    struct live *live;
    struct live_write write;
    struct change change;
    size_t offset;   /* into its entries */
    GArray *touched; /* asset ids */
    size_t waits;
};

/* How a reading kept in an asset's `arrivals` begins; its record follows. */
struct arrival {
    record_clock revision;
    uint32_t width;
};

struct feeding {
    struct live *live;
    struct asset *asset;
    uint32_t flags; /* for the prediction of a step that closes */
};

struct wave *live_wave(struct pipeline *pipeline)
{
    if (!pipeline->live)
        pipeline->live = wave_new(pipeline, WAVE_TRACKS);
    return pipeline->live;
}

static void flush_waves(struct live *live)
{
    for (guint i = 0; i < live->pipelines->len; i++)
        wave_flush(live_wave(live->pipelines->pdata[i]));
    g_ptr_array_set_size(live->pipelines, 0);
}

static void close_step(void *context)
{
    struct feeding *feeding = context;
    struct track *track = feeding->asset->track;
    wave_compute(live_wave(track->pipeline), track);
    if (track->unlogged)
        track_issue(track, feeding->live->notes, feeding->asset->id, feeding->flags,
                    feeding->live->now_us);
    feeding->flags |= ISSUED_BACKFILL;
    feeding->asset->fed_steps++;
    feeding->live->work += TRACK_STEP_WORK;
    track_close_step(track);
}

/* Whether readings that were set aside as a jump might be judged otherwise after this one. */
static gboolean nears_jump(const struct track *track, const struct timeline *timeline)
{
    return track->jumps_ahead &&
           (position_compare(track->first_jump, stepper_newest(track->stepper)) <= 0 ||
            stepper_fit(track->stepper, timeline, &(struct reading){.at = track->first_jump}) !=
                STEP_JUMPS);
}

static void feed(struct live *live, struct asset *asset, uint64_t revision,
                 const struct record *record, uint32_t flags)
{
    struct track *track = asset->track;
    const struct reading reading = record_reading(record);
    if (!track || asset->needed > asset->covered) {
        asset->needed = MAX(asset->needed, revision);
        return;
    }
    const struct timeline timeline = track_timeline(track);
    if (stepper_fit(track->stepper, &timeline, &reading) != STEP_FITS ||
        asset->fed_steps > WRITE_STEPS) {
        asset->needed = revision;
        return;
    }
    struct feeding feeding = {.live = live, .asset = asset, .flags = flags};
    stepper_feed(track->stepper, &timeline, &reading, close_step, &feeding);
    track_touch(track);
    wave_add(live_wave(track->pipeline), track);
    if (!g_ptr_array_find(live->pipelines, track->pipeline, NULL))
        g_ptr_array_add(live->pipelines, track->pipeline);
    if (nears_jump(track, &timeline))
        asset->needed = revision;
    /* The rest of this write may yet change the past, so this is good only for the one before. */
    if (track->unsaved >= 2 * TRACK_CHECKPOINT_WORK)
        track_checkpoint(track, live->notes, asset->id, revision - 1, TRUE);
}

/* After a whole write has been fed, and the waves flushed. Returns whether the track is right. */
static gboolean conclude(struct live *live, struct asset *asset, uint32_t flags)
{
    struct track *track = asset->track;
    if (!track || asset->needed > asset->covered)
        return FALSE;
    if (track->unlogged)
        track_issue(track, live->notes, asset->id, flags, live->now_us);
    /* Assets that run in step must not all save at once. */
    if (track->unsaved >= TRACK_CHECKPOINT_WORK + asset->id % CHECKPOINT_STAGGER * TRACK_STEP_WORK)
        track_checkpoint(track, live->notes, asset->id, MAX(asset->covered, asset->fed), TRUE);
    return TRUE;
}

static void publish(struct live *live, struct asset *asset)
{
    struct site *site = live->site;
    const struct track *track = asset->track;
    const gboolean cycles = track->pipeline->schema->rules.clock == CLOCK_CYCLE;
    alarms_follow(site, asset, cycles ? asset->backfilled : track_is_behind(track, live->now_us));
    site_announce_asset(site, asset->fleet->id, asset->id);
}

static void keep_arrival(struct asset *asset, const struct change *change,
                         const struct record *record)
{
    if (!asset->arrivals)
        asset->arrivals = g_byte_array_new();
    const struct arrival arrival = {.revision = (int64_t)change->revision,
                                    .width = (uint32_t)change->width};
    g_byte_array_append(asset->arrivals, (const guint8 *)&arrival, sizeof arrival);
    g_byte_array_append(asset->arrivals, (const guint8 *)record, (guint)record_size(change->width));
}

static gboolean is_midway(const struct live *live, const struct asset *asset)
{
    const struct pending *head = live->committed.head ? live->committed.head->data : NULL;
    return head && head->change.revision == asset->fed;
}

void live_catch_up(struct site *site, struct asset *asset)
{
    struct live *live = site->live;
    g_autoptr(GByteArray) arrivals = g_steal_pointer(&asset->arrivals);
    live->now_us = g_get_real_time();
    asset->fed_steps = 0;
    for (size_t offset = 0; arrivals && offset < arrivals->len;) {
        const struct arrival *arrival = (const struct arrival *)(arrivals->data + offset);
        if ((uint64_t)arrival->revision > asset->covered)
            feed(live, asset, (uint64_t)arrival->revision, (const struct record *)(arrival + 1), 0);
        offset += sizeof *arrival + record_size(arrival->width);
    }
    flush_waves(live);
    /* Without ISSUED_REVISES: the old track may have issued these already. */
    if ((asset->fed <= asset->covered || !is_midway(live, asset)) && conclude(live, asset, 0))
        publish(live, asset);
    notes_submit(live->notes);
}

/* Returns whether the write has no more readings. */
static gboolean step_slice(struct live *live, struct pending *pending)
{
    const struct change *change = &pending->change;
    const size_t size = change->entries ? change->entries->len : 0;
    for (; pending->offset < size && live->work < SLICE_WORK;
         pending->offset += entry_size(change->width)) {
        const uint32_t *entry = (const uint32_t *)(change->entries->data + pending->offset);
        struct asset *asset = site_asset(live->site, *entry);
        if (!asset)
            continue;
        const gboolean again = asset->fed == change->revision;
        if (!again) {
            g_array_append_val(pending->touched, asset->id);
            asset->fed_steps = 0;
        }
        asset->fed = change->revision;
        asset->backfilled =
            again && (asset->backfilled || asset->fed_clock != entry_record(entry)->clock);
        asset->fed_clock = entry_record(entry)->clock;
        asset->heard_us = live->now_us;
        live->work++;
        if (change->revision <= asset->covered)
            continue;
        if (asset->replaying)
            keep_arrival(asset, change, entry_record(entry));
        feed(live, asset, change->revision, entry_record(entry),
             ISSUED_REVISES | (again ? ISSUED_BACKFILL : 0));
    }
    return pending->offset == size;
}

static void finish(struct pending *pending, const GError *error)
{
    pending->live->unfinished--;
    pending->live->unfinished_bytes -= pending->write.bytes;
    pending->write.done(pending->write.data, &pending->change, error);
    change_clear(&pending->change);
    g_array_unref(pending->touched);
    g_free(pending);
}

/* The write is on disk whatever became of a replay. */
static void replayed(void *data, G_GNUC_UNUSED const GError *error)
{
    struct pending *pending = data;
    if (--pending->waits == 0)
        finish(pending, NULL);
}

static void settle(struct live *live, struct pending *pending)
{
    pending->waits = 1;
    for (guint i = 0; i < pending->touched->len; i++) {
        struct asset *asset = site_asset(live->site, g_array_index(pending->touched, uint32_t, i));
        if (!asset)
            continue;
        if (asset->fed == pending->change.revision && conclude(live, asset, ISSUED_REVISES))
            publish(live, asset);
        if (asset->needed > asset->covered && pending->change.revision > asset->covered) {
            pending->waits++;
            rebuild_await(live->site, asset, REBUILD_SOON, pending->change.revision, replayed,
                          pending);
        }
    }
    notes_submit(live->notes);
    replayed(pending, NULL);
}

static void take_turn(uv_idle_t *turn)
{
    struct live *live = turn->data;
    live->now_us = g_get_real_time();
    live->work = 0;
    GQueue stepped = G_QUEUE_INIT;
    while (live->committed.length && step_slice(live, g_queue_peek_head(&live->committed)))
        g_queue_push_tail_link(&stepped, g_queue_pop_head_link(&live->committed));
    flush_waves(live);
    for (struct pending *pending; (pending = g_queue_pop_head(&stepped));)
        settle(live, pending);
    if (!live->committed.length)
        uv_idle_stop(turn);
}

static void follow_assets(struct site *site, struct fleet *fleet, struct pending *pending)
{
    const struct change *change = &pending->change;
    for (guint i = 0; change->created && i < change->created->len; i++) {
        const struct new_asset *created = &g_array_index(change->created, struct new_asset, i);
        site_add_asset(site, fleet, created->id, created->name)->track =
            track_new(fleet->pipeline, site->no_events, NULL);
    }
    for (guint i = 0; change->removed && i < change->removed->len; i++)
        site_remove_asset(site, site_asset(site, g_array_index(change->removed, uint32_t, i)));
    for (guint i = 0; change->rewritten && i < change->rewritten->len; i++) {
        struct asset *asset = site_asset(site, g_array_index(change->rewritten, uint32_t, i));
        if (asset && asset->rewritten != change->revision) {
            asset->rewritten = change->revision;
            asset->needed = change->revision;
            g_array_append_val(pending->touched, asset->id);
        }
    }
}

static void committed(void *data, const GError *error)
{
    struct pending *pending = data;
    struct live *live = pending->live;
    if (error) {
        finish(pending, error);
        return;
    }
    follow_assets(live->site, site_fleet_by_id(live->site, pending->write.fleet), pending);
    g_queue_push_tail(&live->committed, pending);
    uv_idle_start(&live->turn, take_turn);
}

static gboolean apply(struct store *store, void *data, GError **error)
{
    struct pending *pending = data;
    return pending->write.apply(store, pending->write.fleet, pending->write.data, &pending->change,
                                error);
}

void live_submit(struct site *site, const struct live_write *write)
{
    struct pending *pending = g_new(struct pending, 1);
    *pending = (struct pending){.live = site->live,
                                .write = *write,
                                .touched = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    site->live->unfinished++;
    site->live->unfinished_bytes += write->bytes;
    store_submit(site->store, &(struct store_write){.kind = write->kind,
                                                    .apply = apply,
                                                    .done = committed,
                                                    .data = pending,
                                                    .bytes = write->bytes});
}

struct live *live_new(struct site *site)
{
    struct live *live = g_new(struct live, 1);
    *live = (struct live){
        .site = site, .notes = notes_new(site->store), .pipelines = g_ptr_array_new()};
    uv_idle_init(site->loop, &live->turn);
    live->turn.data = live;
    return live;
}

gboolean live_has_room(const struct live *live)
{
    return live->unfinished_bytes < BACKLOG_BYTES;
}

gboolean live_idle(const struct live *live)
{
    return live->unfinished == 0;
}

static void closed(uv_handle_t *turn)
{
    struct live *live = turn->data;
    g_ptr_array_unref(live->pipelines);
    g_free(live);
}

void live_close(struct live *live)
{
    const struct site *site = live->site;
    for (uint32_t id = 0; id < site->assets->len; id++) {
        const struct asset *asset = site_asset(site, id);
        if (asset && asset->track && asset->track->unsaved && asset->needed <= asset->covered)
            track_checkpoint(asset->track, live->notes, id, MAX(asset->covered, asset->fed), FALSE);
        if (notes_bytes(live->notes) > CLOSING_NOTES_BYTES) {
            notes_submit(live->notes);
            store_wait_for_room(site->store);
            uv_run(site->loop, UV_RUN_NOWAIT); /* frees what has been written */
        }
    }
    notes_close(live->notes);
    uv_close((uv_handle_t *)&live->turn, closed);
}
