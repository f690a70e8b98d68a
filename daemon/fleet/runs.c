#include "daemon/fleet/runs.h"

#include <float.h>

/* Readings around a repair get lost, so a counter or an event this near a run's start or end is at
 * it. Without an event to say that there was a repair, the start must be nearer. */
#define SLACK 10
#define UNANNOUNCED_SLACK 3

/* Fewer readings than this do not show that a run arrived in order. */
#define ORDERLY_READINGS 8

/* A leap this long does not move a run's reach, unless another reading follows it. */
#define WILD_LEAP 500

/* A run of one reading was no restart if the run before it goes on for this many more. */
#define FALSE_START_READINGS 2

/* Of the runs before the newest, how many a reading that continues it may be a copy from. */
#define RECENT_RUNS 2

/* Rounding that moves every value by more than this share is too coarse to show a copy. */
#define TELLING_ROUNDING 0.05F

/* How a reading compares with the one stored at its cycle in some run. */
struct likeness {
    bool stored;
    size_t same, rounded, different;
    size_t added, lacking; /* sensors that only it has, and that only the stored one has */
};

/* Whether one of two values is the other written with fewer decimals. */
static bool is_rounding(float a, float b)
{
    const double gap = fabsf(a - b) - FLT_EPSILON * fabsf(a);
    double scale = 1;
    for (int decimals = 0; decimals <= FLT_DECIMAL_DIG && gap * scale <= 0.5; decimals++) {
        if ((float)(round(a * scale) / scale) == a || (float)(round(b * scale) / scale) == b)
            return true;
        scale *= 10;
    }
    return false;
}

static struct likeness compare(const struct run_source *source, const struct run *run,
                               int64_t clock, const float *values)
{
    const float *stored =
        run && clock >= run->first && clock <= run->last
            ? source->find(source->context, (struct position){.clock = clock, .run = run->number})
            : NULL;
    struct likeness likeness = {.stored = stored != NULL};
    bool telling = false;
    for (size_t i = 0; stored && i < source->sensors; i++) {
        if (value_is_absent(values[i]))
            likeness.lacking += !value_is_absent(stored[i]);
        else if (value_is_absent(stored[i]))
            likeness.added++;
        else if (stored[i] == values[i] || (isnan(stored[i]) && isnan(values[i])))
            likeness.same++;
        else if (likeness.different || !is_rounding(stored[i], values[i]))
            likeness.different++;
        else {
            likeness.rounded++;
            telling |= fabsf(stored[i] - values[i]) <= TELLING_ROUNDING * fabsf(stored[i]);
        }
    }
    if (likeness.different || (!telling && !likeness.same)) {
        likeness.different += likeness.rounded;
        likeness.rounded = 0;
    }
    return likeness;
}

static enum run_verdict verdict_of(struct likeness likeness)
{
    if (!likeness.stored)
        return RUN_NEW;
    if (likeness.different || likeness.rounded)
        return RUN_REPLACES;
    return likeness.added ? RUN_ADDS : RUN_DUPLICATE;
}

static struct run *run_at(const GArray *runs, guint index)
{
    return &g_array_index(runs, struct run, index);
}

/* The index of the run with that number, or of where it belongs. */
static guint run_index(const GArray *runs, uint32_t number)
{
    guint index = runs->len;
    while (index > 0 && run_at(runs, index - 1)->number >= number)
        index--;
    return index;
}

struct run *runs_find(const GArray *runs, uint32_t number)
{
    const guint index = run_index(runs, number);
    return index < runs->len && run_at(runs, index)->number == number ? run_at(runs, index) : NULL;
}

/* Whether an event ends a life where the run's readings stop. */
static bool has_ended(const struct run_source *source, const struct run *run)
{
    for (size_t i = source->event_count; i-- > 0;) {
        const struct event *event = &source->events[i];
        if (event_ends_life(event->kind) && event->at.run == run->number &&
            event->at.clock >= run->reach - SLACK)
            return true;
    }
    return false;
}

/* Whether the counter has gone back to its start, far below a run that came in order. */
static bool returns_below(const struct run *run, int64_t clock)
{
    return !run->rejoin && clock <= UNANNOUNCED_SLACK && run->first > clock + SLACK &&
           run->count >= ORDERLY_READINGS &&
           (double)run->count >= 0.9 * (double)(run->reach - run->first + 1);
}

/* A correction changes few values. A new life changes most. */
static bool restarts_over(const struct run_source *source, const struct run *run, int64_t clock,
                          struct likeness likeness)
{
    if (clock >= run->reach)
        return false;
    if (clock <= MAX(run->first, 1) && clock <= SLACK)
        return true;
    if (clock == run->rejoin && clock == run->head + 1)
        return true;
    if (clock > SLACK || clock + SLACK >= run->reach)
        return false;
    return has_ended(source, run) ||
           (clock <= UNANNOUNCED_SLACK && likeness.different > likeness.same + likeness.lacking);
}

/* Nothing is stored this low, as when ruld met the machine in mid-life. Old history would lead up
 * to what is stored; a restart follows the end of the life. */
static bool restarts_below(const struct run_source *source, const struct run *run, int64_t clock)
{
    if (run->pruned && clock <= SLACK)
        return true;
    const bool goes_on = run->rejoin && clock > run->head && clock < run->rejoin;
    if ((!goes_on && !returns_below(run, clock)) || !has_ended(source, run))
        return false;
    const int64_t joint = goes_on ? run->rejoin : run->first;
    return !source->brings(source->context, joint - 1) || source->brings(source->context, joint);
}

/* Whether a reading far ahead of the newest run is a late one of the run before it. */
static bool trails(const struct run_source *source, const struct run *previous,
                   const struct run *newest, int64_t clock)
{
    if (clock <= newest->reach + SLACK || clock < previous->first ||
        clock > previous->reach + SLACK || clock - newest->reach <= ABS(clock - previous->reach))
        return false;
    return newest->count > 1 || newest->overtaken < FALSE_START_READINGS ||
           has_ended(source, previous);
}

/* The earlier run that the reading is a copy from, or NULL. One that continues the newest run is
 * most likely new, and then one sensor's value that an earlier run also had means nothing; unless
 * copies have just been coming. An exact copy counts before a rounded one. */
static const struct run *find_original(const struct run_source *source, const struct run *newest,
                                       int64_t clock, const float *values, struct likeness here)
{
    const GArray *runs = source->runs;
    const struct run *echoed = newest->echo ? runs_find(runs, newest->echo - 1) : NULL;
    const struct likeness echo = compare(source, echoed, clock, values);
    if (verdict_of(echo) == RUN_DUPLICATE)
        return echoed;
    const struct run *rounded = echo.rounded ? echoed : NULL;
    const bool continues = !here.different && clock >= newest->reach && clock <= newest->reach + 1;
    const guint oldest = continues ? runs->len - MIN(runs->len, RECENT_RUNS + 1) : 0;
    for (guint i = runs->len - 1; i-- > oldest;) {
        const struct likeness there = compare(source, run_at(runs, i), clock, values);
        if (verdict_of(there) == RUN_DUPLICATE && !(continues && there.lacking))
            return run_at(runs, i);
        if (there.rounded && !rounded && !here.rounded && !continues)
            rounded = run_at(runs, i);
    }
    return rounded;
}

enum run_verdict runs_place_reading(const struct run_source *source, struct position *at,
                                    const float *values)
{
    const GArray *runs = source->runs;
    if (at->run != RUN_UNSTATED)
        return verdict_of(compare(source, runs_find(runs, at->run), at->clock, values));
    at->run = 0;
    if (runs->len == 0)
        return RUN_NEW;

    struct run *newest = run_at(runs, runs->len - 1);
    const struct likeness here = compare(source, newest, at->clock, values);
    at->run = newest->number;
    if (verdict_of(here) == RUN_DUPLICATE)
        return RUN_DUPLICATE;
    const struct run *original = find_original(source, newest, at->clock, values, here);
    newest->echo = original ? original->number + 1 : 0;
    if (original) {
        at->run = original->number;
        return verdict_of(compare(source, original, at->clock, values));
    }
    const struct run *previous = runs->len > 1 ? newest - 1 : NULL;
    if (previous && trails(source, previous, newest, at->clock)) {
        const struct likeness there = compare(source, previous, at->clock, values);
        if (!there.different) {
            at->run = previous->number;
            return verdict_of(there);
        }
    }
    const bool restarts = here.stored
                              ? here.different && restarts_over(source, newest, at->clock, here)
                              : restarts_below(source, newest, at->clock);
    at->run += restarts;
    return restarts ? RUN_NEW : verdict_of(here);
}

void runs_count(GArray *runs, struct position at)
{
    struct run *run = runs_find(runs, at.run);
    if (!run) {
        const struct run first = {
            .first = at.clock, .last = at.clock, .reach = at.clock, .count = 1, .number = at.run};
        g_array_insert_val(runs, run_index(runs, at.run), first);
        return;
    }
    if (returns_below(run, at.clock))
        run->rejoin = run->first;
    if (at.clock < run->rejoin)
        run->head = MAX(run->head, at.clock);
    struct run *newest = run_at(runs, runs->len - 1);
    if (at.clock > run->reach &&
        (at.clock - run->reach <= WILD_LEAP || ABS(at.clock - run->last) <= WILD_LEAP)) {
        run->reach = at.clock;
        newest->overtaken += run != newest;
    }
    run->first = MIN(run->first, at.clock);
    run->last = MAX(run->last, at.clock);
    run->count++;
}

/* A life ends where its readings stop. Of the runs that have no end yet, this is the one that stops
 * nearest to a cycle, within `distance`; or NULL. */
static const struct run *nearest_open(const struct run_source *source, int64_t clock,
                                      int64_t distance)
{
    const struct run *best = NULL;
    for (guint i = source->runs->len; i-- > 0;) {
        const struct run *run = run_at(source->runs, i);
        if (ABS(clock - run->reach) <= distance && !has_ended(source, run)) {
            best = run;
            distance = ABS(clock - run->reach) - 1;
        }
    }
    return best;
}

uint32_t runs_place_event(const struct run_source *source, const struct event *event)
{
    const int64_t clock = event->at.clock;
    if (clock == CLOCK_AT_START || source->runs->len == 0)
        return 0;
    const struct run *newest = run_at(source->runs, source->runs->len - 1);
    if (source->runs->len == 1 || (!event_ends_life(event->kind) && clock <= newest->reach + SLACK))
        return newest->number;

    /* One like it is stored: this is the same again, unless another run stops at this very cycle.
     */
    const struct event *twin = NULL;
    for (size_t i = 0; i < source->event_count; i++)
        if (source->events[i].at.clock == clock && event_ends_life(source->events[i].kind))
            twin = &source->events[i];
    const struct run *run = nearest_open(source, clock, twin ? 1 : SLACK);
    if (run || twin)
        return run ? run->number : twin->at.run;
    const struct run *previous = newest - 1;
    const bool far_ahead =
        clock > newest->reach + SLACK && ABS(clock - previous->reach) < clock - newest->reach;
    return far_ahead && !has_ended(source, previous) ? previous->number : newest->number;
}
