#include "daemon/jobs/harvest.h"

#define HELD_OUT_SHARE 0.15

struct harvest {
    const struct pipeline *pipeline;
    GPtrArray *lives;
};

GPtrArray *harvest_list(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)recorded_life_free);
}

static void keep_life(struct recorded_life *recorded, void *context)
{
    const struct harvest *harvest = context;
    const struct pipeline *pipeline = harvest->pipeline;
    const size_t sensors = pipeline->schema->rules.sensors;
    const size_t inputs = pipeline->input_count;
    float *values = (float *)recorded->life.values;
    g_autofree float *row = g_new(float, inputs);
    for (size_t step = 0; step < recorded->life.steps; step++) {
        pipeline_gather(pipeline, values + step * sensors, row);
        memcpy(values + step * inputs, row, inputs * sizeof(float));
    }
    g_ptr_array_add(harvest->lives, recorded);
}

GPtrArray *harvest_lives(struct store_reader *reader, const struct snapshot *snapshot,
                         const struct pipeline *pipeline)
{
    struct harvest harvest = {.pipeline = pipeline, .lives = harvest_list()};
    const struct timeline timeline = timeline_of(&pipeline->schema->rules, snapshot->events);
    struct recorder *recorder = recorder_new(&timeline, keep_life, &harvest);
    g_auto(cursor_auto) readings = cursor_open(reader, snapshot, SERIES_READINGS, POSITION_FIRST);
    struct reading window[CURSOR_WINDOW];
    for (size_t count; recorder && (count = cursor_window(&readings, window));
         cursor_next(&readings))
        recorder_take(recorder, window, count);
    if (!recorder || !recorder_finish(recorder))
        g_ptr_array_set_size(harvest.lives, 0);
    return harvest.lives;
}

/* By the event that began it, not by its first reading or its number: backfill changes those. */
gboolean harvest_is_held_out(const char *asset, const struct snapshot *snapshot,
                             const struct recorded_life *life)
{
    int64_t began = 0;
    for (guint i = 0; i < snapshot->events->len; i++) {
        const struct event *event = &g_array_index(snapshot->events, struct event, i);
        if (event_ends_life(event->kind) && event->at.run == life->at[0].run &&
            event->at.clock < life->at[0].clock)
            began = event->at.clock;
    }
    g_autofree char *identity =
        g_strdup_printf("%u %" G_GINT64_FORMAT " %s", life->at[0].run, began, asset);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    digest[4] = '\0';
    return (double)g_ascii_strtoull(digest, NULL, 16) < HELD_OUT_SHARE * 0x10000;
}

struct life *harvest_views(const GPtrArray *lives)
{
    struct life *views = g_new(struct life, lives->len + 1);
    for (guint i = 0; i < lives->len; i++)
        views[i] = ((const struct recorded_life *)lives->pdata[i])->life;
    return views;
}

size_t harvest_step_bytes(size_t sensors)
{
    return (sensors + 1) * sizeof(float) + sizeof(int64_t) + sizeof(struct position);
}
