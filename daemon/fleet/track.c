#include "daemon/fleet/track.h"

#include "daemon/store/cursor.h"

#define TREND_STEPS 10.0f

/* A prediction issued this long after its step has ended was not issued live. */
#define BACKFILL_US (15 * 60 * MICROSECONDS_PER_SECOND)

struct wave {
    const struct pipeline *pipeline;
    struct model_workspace *workspace;
    size_t capacity, count;
    struct track **tracks;    /* [capacity] */
    struct model_step *steps; /* [capacity] */
    float *inputs;            /* [capacity, input_count] */
    struct step view;
};

static size_t stepper_bytes(const struct pipeline *pipeline)
{
    return stepper_size(pipeline->schema->rules.sensors);
}

static size_t state_bytes(const struct pipeline *pipeline)
{
    return pipeline->state_floats * sizeof(float);
}

static size_t checkpoint_bytes(const struct pipeline *pipeline)
{
    return sizeof(struct track_memory) + stepper_bytes(pipeline) + state_bytes(pipeline);
}

struct track *track_new(const struct pipeline *pipeline, GArray *events, GBytes *state)
{
    struct track *track =
        g_malloc0(sizeof *track + stepper_bytes(pipeline) + 2 * state_bytes(pipeline));
    track->pipeline = pipeline_ref(pipeline);
    track->events = g_array_ref(events);
    track->stepper = (struct stepper *)(track + 1);
    track->before = (float *)((char *)track->stepper + stepper_bytes(pipeline));
    track->after = track->before + pipeline->state_floats;
    if (state && g_bytes_get_size(state) == checkpoint_bytes(pipeline)) {
        const char *bytes = g_bytes_get_data(state, NULL);
        memcpy(&track->memory, bytes, sizeof track->memory);
        memcpy(track->stepper, bytes + sizeof track->memory,
               stepper_bytes(pipeline) + state_bytes(pipeline));
    }
    return track;
}

void track_free(struct track *track)
{
    if (!track)
        return;
    pipeline_unref(track->pipeline);
    g_array_unref(track->events);
    g_free(track);
}

struct timeline track_timeline(const struct track *track)
{
    return timeline_of(&track->pipeline->schema->rules, track->events);
}

void track_touch(struct track *track)
{
    track->computed = false;
    track->unlogged = true;
    track->unsaved++;
}

void track_close_step(struct track *track)
{
    if (track->now.running) {
        float *after = track->after;
        track->after = track->before;
        track->before = after;
        track->memory.closed = track->now;
    }
    track->computed = false;
    track->unlogged = true;
    track->unsaved += TRACK_STEP_WORK;
}

void track_checkpoint(struct track *track, struct notes *notes, uint32_t asset, uint64_t revision,
                      gboolean lasting)
{
    const struct pipeline *pipeline = track->pipeline;
    GByteArray *state =
        g_byte_array_new_take(g_malloc(checkpoint_bytes(pipeline)), checkpoint_bytes(pipeline));
    guint8 *at = mempcpy(state->data, &track->memory, sizeof track->memory);
    at = mempcpy(at, track->stepper, stepper_bytes(pipeline));
    memcpy(at, track->before, state_bytes(pipeline));
    notes_add_checkpoint(notes, &(struct checkpoint){.asset = asset,
                                                     .at = stepper_newest(track->stepper),
                                                     .revision = revision,
                                                     .pipeline = pipeline->fingerprint,
                                                     .lasting = lasting,
                                                     .state = g_byte_array_free_to_bytes(state)});
    track->unsaved = 0;
}

gboolean track_is_behind(const struct track *track, int64_t now_us)
{
    const struct step_rules *rules = &track->pipeline->schema->rules;
    return rules->clock == CLOCK_TIME &&
           now_us - track->now.at.clock > 2 * rules->step + BACKFILL_US;
}

void track_issue(struct track *track, struct notes *notes, uint32_t asset, uint32_t flags,
                 int64_t now_us)
{
    track->unlogged = false;
    const struct outlook *now = &track->now;
    if (!now->predicted || !now->running)
        return;
    if (track_is_behind(track, now_us))
        flags |= ISSUED_BACKFILL;
    const float units = (float)schema_units_per_step(track->pipeline->schema);
    notes_add_issued(notes, asset, now->at, flags,
                     &(struct issued){.rul = now->prediction.rul * units,
                                      .lower = now->prediction.lower * units,
                                      .upper = now->prediction.upper * units,
                                      .model = track->pipeline->version,
                                      .issued_s = (uint32_t)(now_us / MICROSECONDS_PER_SECOND)});
}

struct wave *wave_new(const struct pipeline *pipeline, size_t capacity)
{
    const size_t sensors = pipeline->schema->rules.sensors;
    struct wave *wave = g_new(struct wave, 1);
    *wave = (struct wave){
        .pipeline = pipeline,
        .workspace = pipeline->model ? model_workspace_new(pipeline->model) : NULL,
        .capacity = capacity,
        .tracks = g_new(struct track *, capacity),
        .steps = g_new(struct model_step, capacity),
        .inputs = g_new(float, capacity * pipeline->input_count),
        .view = {.values = g_new(float, sensors), .health = g_new(uint8_t, sensors)},
    };
    return wave;
}

void wave_free(struct wave *wave)
{
    if (!wave)
        return;
    g_clear_pointer(&wave->workspace, model_workspace_free);
    g_free(wave->view.values);
    g_free(wave->view.health);
    g_free(wave->inputs);
    g_free(wave->steps);
    g_free(wave->tracks);
    g_free(wave);
}

void wave_add(struct wave *wave, struct track *track)
{
    if (track->queued)
        return;
    track->queued = true;
    wave->tracks[wave->count++] = track;
    if (wave->count == wave->capacity)
        wave_flush(wave);
}

const struct step *wave_view(struct wave *wave, const struct track *track)
{
    stepper_view(track->stepper, &wave->pipeline->schema->rules, &wave->view);
    return &wave->view;
}

/* Fills in all but a running step's prediction. Returns whether the model has that to compute. */
static bool prepare(struct wave *wave, struct track *track, size_t row)
{
    const struct pipeline *pipeline = wave->pipeline;
    const struct step *step = wave_view(wave, track);
    const struct timeline timeline = track_timeline(track);
    if (step->first)
        track->memory.closed = (struct outlook){0};
    struct outlook *now = &track->now;
    *now = track->memory.closed;
    now->at = step->at;
    now->life = step->life;
    now->age = step->age;
    now->running = step->running;
    now->phase = stepper_phase(track->stepper, &timeline);
    now->faults = 0;

    float *inputs = wave->inputs + row * pipeline->input_count;
    pipeline_gather(pipeline, step->values, inputs);
    for (size_t i = 0; i < pipeline->input_count; i++)
        now->faults += isnan(inputs[i]) != 0;
    if (!pipeline->model && step->running)
        streaks_count(&now->streaks, &pipeline->watch, NULL, NULL, now->faults);
    if (!pipeline->model || !step->running)
        return false;
    now->predicted = true;
    wave->steps[row] =
        (struct model_step){.values = inputs,
                            .age = step->age,
                            .elapsed = step->elapsed,
                            .before = step->first ? pipeline->fresh_state : track->before,
                            .after = track->after,
                            .prediction = &now->prediction};
    return true;
}

void wave_flush(struct wave *wave)
{
    size_t rows = 0;
    for (size_t i = 0; i < wave->count; i++) {
        struct track *track = wave->tracks[i];
        track->queued = false;
        track->computed = true;
        if (prepare(wave, track, rows))
            wave->tracks[rows++] = track;
    }
    wave->count = 0;
    if (rows)
        model_advance(wave->workspace, wave->steps, rows);
    for (size_t i = 0; i < rows; i++) {
        struct outlook *now = &wave->tracks[i]->now;
        const struct outlook *closed = &wave->tracks[i]->memory.closed;
        streaks_count(&now->streaks, &wave->pipeline->watch, wave->pipeline->model,
                      &now->prediction, now->faults);
        const float change = now->prediction.rul - closed->prediction.rul;
        if (closed->predicted && isfinite(change))
            now->trend += (change - now->trend) / TREND_STEPS;
    }
}

void wave_compute(struct wave *wave, struct track *track)
{
    if (track->computed)
        return;
    wave_add(wave, track);
    wave_flush(wave);
}

struct model_workspace *wave_workspace(struct wave *wave)
{
    return wave->workspace;
}
