#include "daemon/fleet/history.h"

#include "daemon/fleet/replay.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/events.h"

/* A walk through an asset's steps, which the model takes part in only if asked. */
struct walk {
    struct store_reader *reader;
    const struct pipeline *pipeline;
    struct snapshot *snapshot;
    struct wave *wave;
    struct track *track;
    gboolean predicts;
    gboolean done;
    void (*step)(struct walk *walk, const struct step *step);
    void (*jump)(struct walk *walk, const struct reading *reading); /* may be NULL */
    void *context;
};

static struct walk walk_new(struct store_reader *reader, const struct history_subject *subject)
{
    const struct pipeline *pipeline = subject->pipeline;
    return (struct walk){
        .reader = reader,
        .pipeline = pipeline,
        .snapshot = snapshot_take(reader, subject->asset, pipeline->schema->rules.sensors),
        .wave = wave_new(pipeline, 1),
    };
}

static void walk_clear(struct walk *walk)
{
    track_free(walk->track);
    wave_free(walk->wave);
    snapshot_free(walk->snapshot);
}

typedef struct walk walk_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(walk_auto, walk_clear)

static void visit_step(void *context)
{
    struct walk *walk = context;
    if (walk->predicts)
        wave_compute(walk->wave, walk->track);
    if (walk->step)
        walk->step(walk, wave_view(walk->wave, walk->track));
    if (walk->predicts)
        track_close_step(walk->track);
}

/* From the checkpoint that replay_resume picks. Returns whether there was one. */
static gboolean walk_run(struct walk *walk, struct position before, unsigned skip)
{
    g_auto(cursor_auto) readings = {0};
    track_free(walk->track);
    walk->track =
        replay_resume(walk->reader, walk->snapshot, walk->pipeline, before, skip, &readings);
    struct stepper *stepper = walk->track->stepper;
    const gboolean resumed = stepper_started(stepper);
    const struct timeline timeline = track_timeline(walk->track);
    struct reading window[CURSOR_WINDOW];
    for (size_t count; !walk->done && (count = cursor_window(&readings, window));
         cursor_next(&readings))
        if (!stepper_take(stepper, &timeline, window, count, visit_step, walk) && walk->jump)
            walk->jump(walk, window);
    if (!walk->done && stepper_started(stepper))
        visit_step(walk);
    return resumed;
}

json_t *history_values_json(const struct schema *schema, const float *values, size_t width)
{
    json_t *object = json_object();
    for (size_t i = 0; i < MIN(width, schema->rules.sensors); i++)
        if (!value_is_absent(values[i]))
            json_object_set_new_nocheck(object, schema->sensors[i], json_measure(values[i]));
    return object;
}

static json_t *position_json(const struct schema *schema, struct position at)
{
    json_t *object =
        json_pack("{s:o}", schema_clock_field(schema),
                  clock_to_json(schema->rules.clock, step_start(&schema->rules, at.clock)));
    if (schema->rules.clock == CLOCK_CYCLE)
        json_object_set_new(object, "run", json_integer(at.run));
    return object;
}

struct point {
    struct position at;
    struct prediction prediction; /* if replayed */
    uint32_t life;
    float age;
    gboolean running;
    float values[];
};

/* Keeps every `stride`th step, and doubles the stride when it has too many. */
struct thinning {
    const struct history_query *query;
    struct position end;
    GArray *points; /* the last is the latest step, whether or not the stride takes it */
    size_t steps, stride;
};

static struct point *point_at(GArray *points, size_t index)
{
    return (struct point *)(points->data + index * g_array_get_element_size(points));
}

static void keep_point(struct walk *walk, const struct step *step)
{
    struct thinning *thinning = walk->context;
    const struct history_query *query = thinning->query;
    walk->done = position_compare(step->at, thinning->end) > 0 ||
                 (query->life >= 0 && step->life > query->life);
    if (walk->done || step->at.clock < query->range.from || step->at.clock > query->range.to ||
        (query->range.run != RUN_UNSTATED && step->at.run != query->range.run) ||
        (query->life >= 0 && step->life != query->life))
        return;

    GArray *points = thinning->points;
    size_t kept = (thinning->steps + thinning->stride - 1) / thinning->stride;
    if (kept >= query->points) {
        for (size_t i = 1; 2 * i < kept; i++)
            memcpy(point_at(points, i), point_at(points, 2 * i), g_array_get_element_size(points));
        kept = (kept + 1) / 2;
        thinning->stride *= 2;
    }
    g_array_set_size(points, (guint)kept + 1);
    struct point *point = point_at(points, kept);
    *point = (struct point){.at = step->at,
                            .prediction = walk->track->now.prediction,
                            .life = step->life,
                            .age = step->age,
                            .running = step->running};
    memcpy(point->values, step->values, walk->pipeline->schema->rules.sensors * sizeof(float));
    thinning->steps++;
}

static void put_prediction(json_t *object, double units, const struct issued *issued)
{
    json_object_set_new(object, "rul", json_measure(issued ? issued->rul * units : NAN));
    json_object_set_new(object, "lower", json_measure(issued ? issued->lower * units : NAN));
    json_object_set_new(object, "upper", json_measure(issued ? issued->upper * units : NAN));
    json_object_set_new(object, "model", issued ? json_integer(issued->model) : json_null());
}

static void put_issued(json_t *object, const struct record *record)
{
    if (!record) {
        put_prediction(object, 1, NULL);
        return;
    }
    const struct issued issued = record_issued(record);
    put_prediction(object, 1, &issued);
    json_object_set_new(object, "issued",
                        clock_to_json(CLOCK_TIME, issued.issued_s * MICROSECONDS_PER_SECOND));
    json_object_set_new(object, "backfill", json_boolean(record->flags & ISSUED_BACKFILL));
}

/* What the model makes of a step's values alone. */
static void put_stateless(json_t *object, struct walk *walk, const struct point *point)
{
    const struct pipeline *pipeline = walk->pipeline;
    const size_t regimes = pipeline->model && point->running ? model_regimes(pipeline->model) : 0;
    if (regimes == 0)
        return;
    g_autofree float *inputs = g_new(float, pipeline->input_count);
    g_autofree float *posterior = g_new(float, regimes);
    pipeline_gather(pipeline, point->values, inputs);
    struct model_workspace *workspace = wave_workspace(walk->wave);
    const size_t regime = model_gate(workspace, inputs, posterior);
    json_t *gate = json_array();
    for (size_t i = 0; i < regimes; i++)
        json_array_append_new(gate, json_real(round(posterior[i] * 1e6) / 1e6));
    json_object_update_new(object, json_pack("{si so so* so*}", "regime", (int)regime, "gate", gate,
                                             "healthy", model_healthy(workspace, inputs),
                                             "expected", model_expect(workspace, inputs)));
}

static json_t *points_json(struct walk *walk, GArray *points)
{
    const struct pipeline *pipeline = walk->pipeline;
    const struct schema *schema = pipeline->schema;
    g_auto(cursor_auto) issued =
        cursor_open(walk->reader, walk->snapshot, SERIES_ISSUED, POSITION_FIRST);
    json_t *array = json_array();
    for (guint i = 0; i < points->len; i++) {
        const struct point *point = point_at(points, i);
        json_t *object = position_json(schema, point->at);
        json_object_set_new(object, "life", json_integer(point->life));
        json_object_set_new(object, "age", pipeline_span_json(pipeline, point->age));
        json_object_set_new(object, "running", json_boolean(point->running));
        const struct issued replayed = {.rul = point->prediction.rul,
                                        .lower = point->prediction.lower,
                                        .upper = point->prediction.upper,
                                        .model = pipeline->version};
        if (walk->predicts)
            put_prediction(object, schema_units_per_step(schema),
                           point->running ? &replayed : NULL);
        else
            put_issued(object, cursor_seek(&issued, point->at));
        put_stateless(object, walk, point);
        json_object_set_new(object, "values",
                            history_values_json(schema, point->values, schema->rules.sensors));
        json_array_append_new(array, object);
    }
    return array;
}

json_t *history_steps(struct store_reader *reader, const struct history_subject *subject,
                      const struct history_query *query)
{
    g_auto(walk_auto) walk = walk_new(reader, subject);
    const size_t sensors = walk.pipeline->schema->rules.sensors;
    const size_t point_size = sizeof(struct point) + (sensors + sensors % 2) * sizeof(float);
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, (guint)point_size);
    const uint32_t run = query->range.run;
    struct thinning thinning = {
        .query = query,
        .end = {.clock = query->range.to,
                .run = run == RUN_UNSTATED ? walk.snapshot->last.run : run},
        .points = points,
        .stride = 1,
    };
    walk.predicts = query->replayed && walk.pipeline->model;
    walk.step = keep_point;
    walk.context = &thinning;

    struct position start = {.clock = query->range.from, .run = run == RUN_UNSTATED ? 0 : run};
    if (query->latest && position_compare(replay_last_life(walk.snapshot), start) > 0)
        start = replay_last_life(walk.snapshot);
    walk_run(&walk, start, 0);
    return json_pack("{s:I, s:I, s:o}", "steps", (json_int_t)thinning.steps, "stride",
                     (json_int_t)thinning.stride, "points", points_json(&walk, points));
}

struct life_summary {
    struct position first, last;
    uint32_t number;
    size_t steps; /* running ones */
    struct life_end end;
};

static void sum_up_life(struct walk *walk, const struct step *step)
{
    GArray *lives = walk->context;
    if (!lives->len ||
        g_array_index(lives, struct life_summary, lives->len - 1).number != step->life)
        g_array_append_vals(lives, &(struct life_summary){.first = step->at, .number = step->life},
                            1);
    struct life_summary *life = &g_array_index(lives, struct life_summary, lives->len - 1);
    const struct timeline timeline = track_timeline(walk->track);
    life->last = step->at;
    life->steps += step->running;
    life->end = stepper_life_end(walk->track->stepper, &timeline);
}

json_t *history_lives(struct store_reader *reader, const struct history_subject *subject)
{
    g_auto(walk_auto) walk = walk_new(reader, subject);
    g_autoptr(GArray) lives = g_array_new(FALSE, FALSE, sizeof(struct life_summary));
    walk.step = sum_up_life;
    walk.context = lives;
    walk_run(&walk, POSITION_FIRST, 0);

    const struct schema *schema = walk.pipeline->schema;
    json_t *array = json_array();
    for (guint i = 0; i < lives->len; i++) {
        const struct life_summary *life = &g_array_index(lives, struct life_summary, i);
        const char *ending = i + 1 < lives->len ? "restart" : NULL;
        if (life->end.event)
            ending = event_kind_name(life->end.event->kind);
        json_array_append_new(
            array,
            json_pack("{s:I, s:o, s:o, s:I, s:o, s:s?}", "life", (json_int_t)life->number, "first",
                      position_json(schema, life->first), "last", position_json(schema, life->last),
                      "steps", (json_int_t)life->steps, "length",
                      pipeline_span_json(walk.pipeline, (double)life->end.elapsed + 1), "ended_by",
                      ending));
    }
    return array;
}

struct jump_list {
    json_t *array;
    size_t limit;
};

static void list_jump(struct walk *walk, const struct reading *reading)
{
    struct jump_list *list = walk->context;
    const struct schema *schema = walk->pipeline->schema;
    json_t *object = position_json(schema, reading->at);
    json_object_set_new(object, "values",
                        history_values_json(schema, reading->values, schema->rules.sensors));
    json_array_append_new(list->array, object);
    walk->done = json_array_size(list->array) >= list->limit;
}

json_t *history_jumps(struct store_reader *reader, const struct history_subject *subject,
                      size_t limit)
{
    g_auto(walk_auto) walk = walk_new(reader, subject);
    struct jump_list list = {.array = json_array(), .limit = limit};
    walk.jump = list_jump;
    walk.context = &list;
    walk_run(&walk, POSITION_FIRST, 0);
    return list.array;
}

/* The latest running steps of the latest life, and the model's state before them. */
struct recent {
    GArray *values, *age, *elapsed;
    float *state;
    gboolean begun;
    gboolean whole; /* nothing of the life is lacking before it, or it is as long as it need be */
};

static void trim_window(struct walk *walk, struct recent *window)
{
    if (window->age->len <= MODEL_EXPLAIN_STEPS)
        return;
    const size_t inputs = walk->pipeline->input_count;
    const guint excess = window->age->len - MODEL_EXPLAIN_STEPS;
    for (guint i = 0; i < excess; i++) {
        struct prediction unused;
        const struct model_step step = {.values = &g_array_index(window->values, float, i *inputs),
                                        .age = g_array_index(window->age, float, i),
                                        .elapsed = g_array_index(window->elapsed, int64_t, i),
                                        .before = window->state,
                                        .after = window->state,
                                        .prediction = &unused};
        model_advance(wave_workspace(walk->wave), &step, 1);
    }
    g_array_remove_range(window->values, 0, excess * (guint)inputs);
    g_array_remove_range(window->age, 0, excess);
    g_array_remove_range(window->elapsed, 0, excess);
    window->whole = TRUE;
}

static void extend_window(struct walk *walk, const struct step *step)
{
    struct recent *window = walk->context;
    const struct pipeline *pipeline = walk->pipeline;
    if (step->first || !window->begun) {
        memcpy(window->state, step->first ? pipeline->fresh_state : walk->track->before,
               pipeline->state_floats * sizeof(float));
        g_array_set_size(window->values, 0);
        g_array_set_size(window->age, 0);
        g_array_set_size(window->elapsed, 0);
        window->begun = TRUE;
        window->whole = step->first;
    }
    if (!step->running)
        return;
    const guint offset = window->values->len;
    g_array_set_size(window->values, offset + (guint)pipeline->input_count);
    pipeline_gather(pipeline, step->values, &g_array_index(window->values, float, offset));
    g_array_append_val(window->age, step->age);
    g_array_append_val(window->elapsed, step->elapsed);
    if (window->age->len == 4 * MODEL_EXPLAIN_STEPS)
        trim_window(walk, window);
}

json_t *history_explain(struct store_reader *reader, const struct history_subject *subject)
{
    g_auto(walk_auto) walk = walk_new(reader, subject);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) age = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) elapsed = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autofree float *state = g_new0(float, walk.pipeline->state_floats + 1);
    struct recent window = {.values = values, .age = age, .elapsed = elapsed, .state = state};
    walk.step = extend_window;
    walk.context = &window;
    /* Checkpoints may lie closer in steps than a window is long, so go back until it is filled. */
    gboolean resumed = TRUE;
    for (unsigned skip = 2; resumed && !window.whole; skip *= 4) {
        window.begun = FALSE;
        resumed = walk_run(&walk, POSITION_LAST, skip);
        trim_window(&walk, &window);
    }
    if (age->len == 0)
        return NULL;
    const struct life recent = {.steps = age->len,
                                .values = (const float *)values->data,
                                .age = (const float *)age->data,
                                .elapsed = (const int64_t *)elapsed->data,
                                .end = g_array_index(elapsed, int64_t, elapsed->len - 1)};
    return model_explain(wave_workspace(walk.wave), state, &recent);
}
