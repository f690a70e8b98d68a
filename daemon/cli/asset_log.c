#include "daemon/cli/asset_log.h"

#include "daemon/error.h"
#include "daemon/fleet/runs.h"
#include "daemon/formats/events.h"

/* How far past a run's last reading the event that ends it is looked for, in cycles. */
#define ENDING_REACH 10

static const struct step_label no_label = {.rul = NAN, .condition = -1};

/* A row keeps only the stretch of sensors that it has values for, because the rows of a long table
 * have one each. */
struct logged_row {
    struct position at;
    struct step_label label;
    uint32_t first_sensor, sensors;
};

struct asset_log {
    const char *name;
    const struct step_rules *rules;
    GArray *rows;   /* struct logged_row */
    GArray *values; /* float: the rows' stretches, one after another */
    GArray *events; /* struct event, whose run is not settled yet */
    gboolean labelled;
};

struct merged_row {
    struct position at; /* first, so that the row is its own key */
    struct step_label label;
    float values[];
};

/* The log while its rows are placed in runs. */
struct placement {
    struct asset_log *log;
    struct run_source source;
    GHashTable *by_position; /* a set of struct merged_row */
    GPtrArray *rows;         /* owns them */
    GArray *events;          /* struct event, with runs */
    GHashTable *cycles;      /* of all logged rows; made when first asked for */
};

struct asset_log *asset_log_new(const char *name, const struct step_rules *rules)
{
    struct asset_log *log = g_new(struct asset_log, 1);
    *log = (struct asset_log){
        .name = name,
        .rules = rules,
        .rows = g_array_new(FALSE, FALSE, sizeof(struct logged_row)),
        .values = g_array_new(FALSE, FALSE, sizeof(float)),
        .events = g_array_new(FALSE, FALSE, sizeof(struct event)),
    };
    return log;
}

void asset_log_free(struct asset_log *log)
{
    if (!log)
        return;
    g_array_unref(log->rows);
    g_array_unref(log->values);
    g_array_unref(log->events);
    g_free(log);
}

void asset_log_add_row(struct asset_log *log, const struct table_row *row)
{
    uint32_t first = 0, end = (uint32_t)log->rules->sensors;
    while (first < end && value_is_absent(row->values[first]))
        first++;
    while (end > first && value_is_absent(row->values[end - 1]))
        end--;
    const struct logged_row logged = {
        row->at, {(float)row->rul, row->condition}, first, end - first};
    g_array_append_val(log->rows, logged);
    g_array_append_vals(log->values, row->values + first, logged.sensors);
    log->labelled |= !isnan(row->rul) || row->condition >= 0;
}

void asset_log_add_event(struct asset_log *log, const struct event *event)
{
    g_array_append_vals(log->events, event, 1);
}

void mishap_count(struct mishap *mishap, const char *asset, int64_t clock)
{
    if (mishap->count++ > 0)
        return;
    mishap->asset = asset;
    mishap->clock = clock;
}

static guint position_hash(const void *key)
{
    const struct position *at = key;
    return (guint)(((uint64_t)at->clock + ((uint64_t)at->run << 24)) % UINT32_C(4294967291));
}

static gboolean position_equal(const void *a, const void *b)
{
    return position_compare(*(const struct position *)a, *(const struct position *)b) == 0;
}

static int merged_row_compare(const void *a, const void *b)
{
    return position_compare((*(struct merged_row *const *)a)->at,
                            (*(struct merged_row *const *)b)->at);
}

static const float *find_values(void *context, struct position at)
{
    const struct placement *placement = context;
    const struct merged_row *row = g_hash_table_lookup(placement->by_position, &at);
    return row ? row->values : NULL;
}

static gboolean brings_cycle(void *context, int64_t cycle)
{
    struct placement *placement = context;
    if (!placement->cycles) {
        const GArray *rows = placement->log->rows;
        placement->cycles = g_hash_table_new(g_int64_hash, g_int64_equal);
        for (guint i = 0; i < rows->len; i++)
            g_hash_table_add(placement->cycles,
                             &g_array_index(rows, struct logged_row, i).at.clock);
    }
    return g_hash_table_contains(placement->cycles, &cycle);
}

static void place_event(struct placement *placement, struct event event)
{
    if (event.at.run == RUN_UNSTATED)
        event.at.run = runs_place_event(&placement->source, &event);
    g_array_append_val(placement->events, event);
    placement->source.events = (const struct event *)placement->events->data;
    placement->source.event_count = placement->events->len;
}

/* Whether a counter that goes back has restarted may hang on an event that ends the life before.
 * A log does not say when its events were entered, so that one is entered here, in its time. */
static void place_ending_of(struct placement *placement, const struct run *run)
{
    GArray *waiting = placement->log->events;
    int64_t nearest = ENDING_REACH + 1;
    guint index = waiting->len;
    for (guint i = 0; i < waiting->len; i++) {
        const struct event *event = &g_array_index(waiting, struct event, i);
        const gboolean may_be_its = event->at.run == RUN_UNSTATED || event->at.run == run->number;
        if (may_be_its && event_ends_life(event->kind) && event->at.clock >= run->last &&
            event->at.clock - run->last < nearest) {
            nearest = event->at.clock - run->last;
            index = i;
        }
    }
    if (index == waiting->len)
        return;
    place_event(placement, g_array_index(waiting, struct event, index));
    g_array_remove_index(waiting, index);
}

static gboolean contradicts(const float *stored, const float *newer, size_t sensors)
{
    for (size_t i = 0; i < sensors; i++)
        if (isfinite(stored[i]) && !value_is_absent(newer[i]) && newer[i] != stored[i])
            return TRUE;
    return FALSE;
}

static void merge_label(struct step_label *stored, struct step_label newer)
{
    if (isnan(stored->rul))
        stored->rul = newer.rul;
    if (stored->condition < 0)
        stored->condition = newer.condition;
}

static void place_row(struct placement *placement, const struct logged_row *logged,
                      const float *values, struct mishaps *mishaps)
{
    const size_t sensors = placement->source.sensors;
    struct position at = logged->at;
    if (runs_place_reading(&placement->source, &at, values) == RUN_NEW) {
        struct merged_row *row = g_malloc(sizeof *row + sensors * sizeof *values);
        row->at = at;
        row->label = logged->label;
        memcpy(row->values, values, sensors * sizeof *values);
        g_ptr_array_add(placement->rows, row);
        g_hash_table_add(placement->by_position, row);
        runs_count(placement->source.runs, at);
        return;
    }
    struct merged_row *row = g_hash_table_lookup(placement->by_position, &at);
    if (contradicts(row->values, values, sensors))
        mishap_count(&mishaps->replaced, placement->log->name, at.clock);
    values_merge(row->values, values, sensors);
    merge_label(&row->label, logged->label);
}

static void place_all(struct placement *placement, struct mishaps *mishaps)
{
    const struct asset_log *log = placement->log;
    const GArray *runs = placement->source.runs;
    const struct logged_row *rows = (const struct logged_row *)log->rows->data;
    g_autofree float *values = g_new(float, log->rules->sensors);
    size_t taken = 0;
    for (const struct logged_row *row = rows; row < rows + log->rows->len; row++) {
        for (size_t i = 0; i < log->rules->sensors; i++)
            values[i] = value_absent();
        for (size_t i = 0; i < row->sensors; i++)
            values[row->first_sensor + i] = g_array_index(log->values, float, taken++);
        if (row > rows && row->at.run == RUN_UNSTATED && row->at.clock < row[-1].at.clock) {
            const struct run *newest = &g_array_index(runs, struct run, runs->len - 1);
            if (row[-1].at.clock == newest->last)
                place_ending_of(placement, newest);
        }
        place_row(placement, row, values, mishaps);
    }
    for (guint i = 0; i < log->events->len; i++)
        place_event(placement, g_array_index(log->events, struct event, i));
    g_ptr_array_sort(placement->rows, merged_row_compare);
    g_array_sort(placement->events, event_compare);
}

struct collector {
    const struct placement *placement;
    GArray *origins;
    guint next_row; /* the first that no step has been labelled from */
};

/* A step takes the labels of its first reading that has them. */
static struct step_label label_step(struct collector *collector, struct position at)
{
    const GPtrArray *rows = collector->placement->rows;
    const struct step_rules *rules = collector->placement->log->rules;
    const struct position end = {.clock = step_start(rules, at.clock) + rules->step, .run = at.run};
    struct merged_row **sorted = (struct merged_row **)rows->pdata;
    while (collector->next_row < rows->len &&
           position_compare(sorted[collector->next_row]->at, at) < 0)
        collector->next_row++;
    struct step_label label = no_label;
    for (guint i = collector->next_row; i < rows->len && position_compare(sorted[i]->at, end) < 0;
         i++)
        merge_label(&label, sorted[i]->label);
    return label;
}

static void collect(struct recorded_life *recorded, void *context)
{
    struct collector *collector = context;
    const struct asset_log *log = collector->placement->log;
    struct life_origin origin = {.asset = log->name, .recorded = recorded};
    if (log->labelled) {
        origin.labels = g_new(struct step_label, recorded->life.steps);
        for (size_t step = 0; step < recorded->life.steps; step++)
            origin.labels[step] = label_step(collector, recorded->at[step]);
    }
    g_array_append_val(collector->origins, origin);
}

static gboolean walk(const struct placement *placement, GArray *origins, struct mishaps *mishaps)
{
    const size_t count = placement->rows->len;
    g_autofree struct reading *readings = g_new(struct reading, count);
    for (size_t i = 0; i < count; i++) {
        const struct merged_row *row = placement->rows->pdata[i];
        readings[i] = (struct reading){.at = row->at, .values = row->values};
    }
    const struct timeline timeline = {placement->log->rules, placement->source.events,
                                      placement->source.event_count};
    struct collector collector = {.placement = placement, .origins = origins};
    struct recorder *recorder = recorder_new(&timeline, collect, &collector);
    if (!recorder)
        return FALSE;
    for (size_t i = 0; i < count; i++) {
        if (i && step_lapses(timeline.rules, readings[i - 1].at.clock, readings[i].at.clock))
            mishap_count(&mishaps->lapses, placement->log->name, readings[i - 1].at.clock);
        if (!recorder_take(recorder, &readings[i], count - i))
            mishap_count(&mishaps->jumps, placement->log->name, readings[i].at.clock);
    }
    return recorder_finish(recorder);
}

gboolean asset_log_record(struct asset_log *log, GArray *origins, struct mishaps *mishaps,
                          GError **error)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct run));
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_position = g_hash_table_new(position_hash, position_equal);
    struct placement placement = {
        .log = log,
        .source = {.runs = runs,
                   .sensors = log->rules->sensors,
                   .find = find_values,
                   .brings = brings_cycle,
                   .context = &placement},
        .by_position = by_position,
        .rows = rows,
        .events = events,
    };
    place_all(&placement, mishaps);
    g_clear_pointer(&placement.cycles, g_hash_table_unref);
    if (!walk(&placement, origins, mishaps))
        return fail(error, RULD_ERROR_TOO_LARGE, "the steps of asset \"%s\" do not fit in memory",
                    log->name);
    return TRUE;
}
