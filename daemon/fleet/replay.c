#include "daemon/fleet/replay.h"

#define NOTES_BYTES ((size_t)1 << 20)

struct replay {
    const struct replayer *replayer;
    const struct snapshot *snapshot;
    struct track *track;
    struct notes *notes;
    struct cursor issued;
    int64_t now_us;
    /* A past life whose predictions are logged need not pass through the model again. */
    struct position last_life; /* the steps of earlier lives come before this */
    bool skipping;
};

struct track *replay_resume(struct store_reader *reader, const struct snapshot *snapshot,
                            const struct pipeline *pipeline, struct position before, unsigned skip,
                            struct cursor *readings)
{
    /* One beyond the last reading was saved after the snapshot was taken. */
    if (position_compare(snapshot->last, before) < 0)
        before = position_after(snapshot->last);
    g_autoptr(GBytes) state =
        store_find_checkpoint(reader, snapshot->asset, pipeline->fingerprint, before, skip);
    struct track *track = track_new(pipeline, snapshot->events, state);
    const struct position from = stepper_started(track->stepper)
                                     ? position_after(stepper_newest(track->stepper))
                                     : POSITION_FIRST;
    *readings = cursor_open(reader, snapshot, SERIES_READINGS, from);
    return track;
}

struct position replay_last_life(const struct snapshot *snapshot)
{
    struct position start = {.clock = INT64_MIN, .run = snapshot->last.run};
    for (guint i = 0; i < snapshot->events->len; i++) {
        const struct event *event = &g_array_index(snapshot->events, struct event, i);
        if (event_ends_life(event->kind) && event->at.run == start.run &&
            event->at.clock < snapshot->last.clock)
            start = position_after(event->at);
    }
    return start;
}

static void compute_step(struct replay *replay, uint32_t flags)
{
    struct track *track = replay->track;
    const struct step *step = wave_view(replay->replayer->wave, track);
    const bool logged = cursor_seek(&replay->issued, step->at) != NULL;
    if (step->first)
        replay->skipping = logged && position_compare(step->at, replay->last_life) < 0;
    if (replay->skipping)
        return;
    wave_compute(replay->replayer->wave, track);
    if (!logged)
        track_issue(track, replay->notes, replay->snapshot->asset, flags, replay->now_us);
}

static void close_step(void *context)
{
    struct replay *replay = context;
    compute_step(replay, ISSUED_BACKFILL);
    track_close_step(replay->track);
}

static void take(struct replay *replay, const struct reading *window, size_t count)
{
    struct track *track = replay->track;
    const struct timeline timeline = track_timeline(track);
    if (!stepper_take(track->stepper, &timeline, window, count, close_step, replay)) {
        if (track->jumps_ahead++ == 0)
            track->first_jump = window->at;
        return;
    }
    track->memory.jumps_behind += track->jumps_ahead;
    track->jumps_ahead = 0;
    track_touch(track);
    if (track->unsaved >= TRACK_CHECKPOINT_WORK && !replay->skipping)
        track_checkpoint(track, replay->notes, replay->snapshot->asset, replay->snapshot->revision,
                         TRUE);
    if (notes_bytes(replay->notes) > NOTES_BYTES) {
        notes_submit(replay->notes);
        store_wait_for_room(replay->replayer->store);
    }
}

static void walk(struct replay *replay)
{
    const struct replayer *replayer = replay->replayer;
    g_auto(cursor_auto) readings = {0};
    track_free(replay->track);
    replay->track = replay_resume(replayer->reader, replay->snapshot, replayer->pipeline,
                                  POSITION_LAST, 0, &readings);
    replay->issued = cursor_open(replayer->reader, replay->snapshot, SERIES_ISSUED, POSITION_FIRST);
    replay->skipping = false;
    struct reading window[CURSOR_WINDOW];
    for (size_t count; !*replayer->abort && (count = cursor_window(&readings, window));
         cursor_next(&readings))
        take(replay, window, count);
    if (stepper_started(replay->track->stepper))
        compute_step(replay, *replayer->abort ? ISSUED_BACKFILL : 0);
    replay->track->unlogged = false;
    cursor_clear(&replay->issued);
}

struct track *replay_asset(const struct replayer *replayer, uint32_t asset, uint64_t *revision,
                           GError **error)
{
    g_autoptr(snapshot_auto) snapshot =
        snapshot_take(replayer->reader, asset, replayer->pipeline->schema->rules.sensors);
    struct replay replay = {.replayer = replayer,
                            .snapshot = snapshot,
                            .notes = notes_new(replayer->store),
                            .now_us = g_get_real_time(),
                            .last_life = replay_last_life(snapshot)};
    walk(&replay);
    if (replay.skipping) { /* all that came after that life was set aside, so it is the last */
        replay.last_life = POSITION_FIRST;
        walk(&replay);
    }
    notes_close(replay.notes);
    g_autoptr(track_auto) track = replay.track;
    *revision = snapshot->revision;
    if (!store_reader_check(replayer->reader, error))
        return NULL;
    if (*replayer->abort)
        return fail_null(error, RULD_ERROR_BUSY, "the daemon is stopping");
    return g_steal_pointer(&track);
}
