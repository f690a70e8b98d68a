#include "daemon/fleet/runs.h"

/* After a repair the first few readings may be lost, so a counter this near its start is at it. */
#define START_SLACK 10

/* Fewer readings than this do not show that a run arrived in order. */
#define ORDERLY_READINGS 8

enum likeness {
    NOTHING_STORED,
    SAME, /* every value is stored already */
    ADDS, /* it brings sensors that the stored reading lacks, and contradicts none */
    DIFFERENT,
};

static enum likeness compare(const struct run_source *source, const struct run *run, int64_t clock,
                             const float *values)
{
    if (!run || clock < run->first || clock > run->last)
        return NOTHING_STORED;
    const float *stored =
        source->find(source->context, (struct position){.clock = clock, .run = run->number});
    if (!stored)
        return NOTHING_STORED;
    enum likeness likeness = SAME;
    for (size_t i = 0; i < source->sensors; i++) {
        if (value_is_absent(values[i]))
            continue;
        if (value_is_absent(stored[i]))
            likeness = ADDS;
        else if (stored[i] != values[i] && !(isnan(stored[i]) && isnan(values[i])))
            return DIFFERENT;
    }
    return likeness;
}

static enum run_verdict verdict_of(enum likeness likeness)
{
    if (likeness == NOTHING_STORED)
        return RUN_NEW;
    return likeness == SAME ? RUN_DUPLICATE : RUN_AMENDS;
}

/* The index of the run with that number, or of where it belongs. */
static guint run_index(const GArray *runs, uint32_t number)
{
    guint index = runs->len;
    while (index > 0 && g_array_index(runs, struct run, index - 1).number >= number)
        index--;
    return index;
}

static struct run *find_run(const GArray *runs, uint32_t number)
{
    const guint index = run_index(runs, number);
    struct run *run = index < runs->len ? &g_array_index(runs, struct run, index) : NULL;
    return run && run->number == number ? run : NULL;
}

/* Whether an event ends the run's last life. */
static bool has_ended(const struct run_source *source, const struct run *run)
{
    for (size_t i = 0; i < source->event_count; i++) {
        const struct event *event = &source->events[i];
        if (event_ends_life(event->kind) && event->at.run == run->number &&
            event->at.clock >= run->last)
            return true;
    }
    return false;
}

/* Whether the counter has gone back to its start, far below a run that came in order. */
static bool returns_below(const struct run *run, int64_t clock)
{
    return !run->rejoin && clock <= 1 && run->first > clock + START_SLACK &&
           run->count >= ORDERLY_READINGS &&
           (double)run->count >= 0.9 * (double)(run->last - run->first + 1);
}

static bool restarts(const struct run_source *source, const struct run *run, int64_t clock,
                     enum likeness likeness)
{
    if (likeness == DIFFERENT) {
        const bool at_start = clock <= MAX(run->first, 1) || clock == run->rejoin;
        if (clock < run->last && at_start && (clock <= START_SLACK || run->head + 1 == clock))
            return true;
        return clock <= START_SLACK && clock + START_SLACK < run->last && has_ended(source, run);
    }
    if (likeness != NOTHING_STORED)
        return false;
    /* Nothing is stored this low, as when ruld met the machine in mid-life. Old history would lead
     * up to what is stored; a restart follows the end of the life. */
    const bool goes_on = run->rejoin && clock > run->head && clock < run->rejoin;
    if (!goes_on && !returns_below(run, clock))
        return false;
    const int64_t joint = goes_on ? run->rejoin : run->first;
    const bool leads_up =
        source->brings(source->context, joint - 1) && !source->brings(source->context, joint);
    return !leads_up && has_ended(source, run);
}

/* Whether a reading far ahead of the newest run is a late one of the run before it. */
static bool trails(const struct run *previous, const struct run *newest, int64_t clock)
{
    return clock > newest->last + START_SLACK && clock >= previous->first &&
           clock <= previous->last + START_SLACK &&
           clock - newest->last > ABS(clock - previous->last);
}

enum run_verdict runs_place_reading(const struct run_source *source, struct position *at,
                                    const float *values)
{
    const GArray *runs = source->runs;
    if (at->run != RUN_UNSTATED)
        return verdict_of(compare(source, find_run(runs, at->run), at->clock, values));
    at->run = 0;
    if (runs->len == 0)
        return RUN_NEW;

    const struct run *newest = &g_array_index(runs, struct run, runs->len - 1);
    const enum likeness likeness = compare(source, newest, at->clock, values);
    at->run = newest->number;
    if (likeness == SAME)
        return RUN_DUPLICATE;
    for (guint i = runs->len - 1; i-- > 0;) {
        const struct run *earlier = &g_array_index(runs, struct run, i);
        const enum likeness there = compare(source, earlier, at->clock, values);
        if (there == SAME ||
            (i + 2 == runs->len && there != DIFFERENT && trails(earlier, newest, at->clock))) {
            at->run = earlier->number;
            return verdict_of(there);
        }
    }
    if (!restarts(source, newest, at->clock, likeness))
        return verdict_of(likeness);
    at->run = newest->number + 1;
    return RUN_NEW;
}

void runs_count(GArray *runs, struct position at)
{
    struct run *run = find_run(runs, at.run);
    if (!run) {
        const struct run first = {
            .first = at.clock, .last = at.clock, .count = 1, .number = at.run};
        g_array_insert_val(runs, run_index(runs, at.run), first);
        return;
    }
    if (returns_below(run, at.clock))
        run->rejoin = run->first;
    if (at.clock < run->rejoin)
        run->head = MAX(run->head, at.clock);
    run->first = MIN(run->first, at.clock);
    run->last = MAX(run->last, at.clock);
    run->count++;
}

uint32_t runs_place_event(const struct run_source *source, const struct event *event)
{
    const int64_t clock = event->at.clock;
    if (clock == CLOCK_AT_START || source->runs->len == 0)
        return 0;
    const struct run *runs = (const struct run *)source->runs->data;
    const struct run *newest = &runs[source->runs->len - 1];
    if (!event_ends_life(event->kind) && clock <= newest->last + START_SLACK)
        return newest->number;
    if (clock == newest->last && !has_ended(source, newest))
        return newest->number;
    for (size_t i = 0; i < source->event_count; i++)
        if (source->events[i].at.clock == clock && event_ends_life(source->events[i].kind))
            return source->events[i].at.run;

    /* A life ends where its readings stop, so take the run that stops nearest, and has no end yet.
     */
    const struct run *best = newest;
    for (const struct run *run = newest; run-- != runs;)
        if (ABS(clock - run->last) < MIN(ABS(clock - best->last), START_SLACK + 1) &&
            !has_ended(source, run))
            best = run;
    return best->number;
}
