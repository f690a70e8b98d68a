#include "daemon/cli/train_checks.h"

#include <stdlib.h>

#include "core/rul/course.h"
#include "daemon/error.h"
#include "daemon/formats/clock.h"

/* No silence may be longer than this many times the span over which lives are usually watched. */
#define LONGEST_SILENCE 10
#define PAUSE_STEPS 10
/* A countdown gives RUL to within the rounding of a step, on enough values to rule out chance. */
#define COUNTDOWN_ERROR_STEPS 0.6
#define COUNTDOWN_LEAST_CHANGES 10
#define COUNTDOWN_CHANGES_IN_LIFE 3
/* A meter may be replaced or roll over, so it has at least this many rises for each fall. */
#define METER_RISES 50

/* The steps to the next reading or, after the last, to the life's end. */
static int64_t silence_after(const struct life *life, size_t step)
{
    return (step + 1 < life->steps ? life->elapsed[step + 1] : life->end) - life->elapsed[step];
}

/* Of the first `count` steps, the one that the longest silence follows. */
static size_t longest_silence(const struct life *life, size_t count)
{
    size_t longest = 0;
    for (size_t step = 1; step < count; step++)
        if (silence_after(life, step) > silence_after(life, longest))
            longest = step;
    return longest;
}

struct watch {
    int64_t span; /* from the first step to the last, but for the longest silence */
    size_t steps;
};

static struct watch watch_of(const struct life *life)
{
    const size_t last = life->steps - 1;
    const int64_t silence = last > 1 ? silence_after(life, longest_silence(life, last)) - 1 : 0;
    return (struct watch){life->elapsed[last] - life->elapsed[0] + 1 - silence, life->steps};
}

static int compare_spans(const void *first, const void *second)
{
    const struct watch *a = first, *b = second;
    return (a->span > b->span) - (a->span < b->span);
}

/* The median over steps, which neither scraps of lives nor a few stretched ones move. */
static int64_t usual_span(const struct dataset *dataset)
{
    g_autofree struct watch *watches = g_new(struct watch, dataset->count);
    size_t steps = 0, median = 0;
    for (size_t i = 0; i < dataset->count; i++) {
        watches[i] = watch_of(&dataset->lives[i]);
        steps += dataset->lives[i].steps;
    }
    qsort(watches, dataset->count, sizeof *watches, compare_spans);
    for (size_t passed = watches[0].steps; passed < steps / 2;)
        passed += watches[++median].steps;
    return watches[median].span;
}

static gboolean fail_for_silence(const struct dataset *dataset, size_t index, size_t step,
                                 const char *why, GError **error)
{
    const struct schema *schema = dataset->schema;
    const struct life *life = &dataset->lives[index];
    const struct recorded_life *recorded = dataset->origins[index].recorded;
    const gboolean last = step + 1 == life->steps && recorded->ended;
    char from[CLOCK_TEXT_SIZE], to[CLOCK_TEXT_SIZE];
    clock_to_text(schema->rules.clock, recorded->at[step].clock, from);
    clock_to_text(schema->rules.clock,
                  recorded->at[step].clock + silence_after(life, step) * schema->rules.step, to);
    return fail(
        error, RULD_ERROR_INVALID,
        "%s: asset \"%s\" has no reading for %.10g %s between %s %s and its %s at %s; %s", why,
        dataset->origins[index].asset,
        (double)silence_after(life, step) * schema_units_per_step(schema), schema_unit(schema),
        schema_clock_field(schema), from, last ? "event" : "next reading", to,
        last ? "check the events' dates and units, or leave late ones out with --events-until"
             : "check these dates. If it stood still, give --off and a reading that meets it where "
               "each pause begins; if it was repaired, an event where its readings stop");
}

/* Machines may well be old when they are first watched, so this is no error. */
static void report_great_ages(const struct dataset *dataset, int64_t usual)
{
    size_t count = 0, first = 0;
    for (size_t i = 0; i < dataset->count; i++)
        if (dataset->lives[i].age[0] / LONGEST_SILENCE > (float)usual && count++ == 0)
            first = i;
    if (count)
        g_printerr("lives far older at their first reading than lives are watched for: %zu, first "
                   "asset \"%s\" at %.0f %s; if that is wrong, check the event that began it\n",
                   count, dataset->origins[first].asset,
                   dataset->lives[first].age[0] * schema_units_per_step(dataset->schema),
                   schema_unit(dataset->schema));
}

/* A logger that is off may mean a machine that is off. */
static void report_pauses(const struct dataset *dataset)
{
    double lived = 0, paused = 0;
    for (const struct life *life = dataset->lives; life < dataset->lives + dataset->count; life++)
        for (size_t step = 0; step + 1 < life->steps; step++) {
            const double silence = (double)silence_after(life, step);
            lived += silence;
            paused += silence > PAUSE_STEPS ? silence : 0;
        }
    if (dataset->schema->rules.clock == CLOCK_TIME && paused > lived / 3)
        g_printerr("%.0f%% of these lives lies in long silences, which count as running time; if "
                   "the assets stood still, give --off and a reading that meets it where each "
                   "pause begins\n",
                   100 * paused / lived);
}

gboolean train_check_silences(const struct dataset *dataset, GError **error)
{
    const int64_t usual = usual_span(dataset);
    report_pauses(dataset);
    report_great_ages(dataset, usual);
    size_t unseen = 0, example = 0;
    for (size_t i = 0; i < dataset->count; i++) {
        const struct life *life = &dataset->lives[i];
        const size_t step = longest_silence(life, life->steps);
        const int64_t span = MAX(usual, watch_of(life).span);
        if (silence_after(life, step) / LONGEST_SILENCE > span)
            return fail_for_silence(dataset, i, step,
                                    "a silence is far longer than lives are watched for", error);
        if (life->failed && silence_after(life, life->steps - 1) > span && unseen++ == 0)
            example = i;
    }
    const size_t failures = course_failures(dataset->lives, dataset->count);
    if (2 * unseen <= failures)
        return TRUE;
    g_autofree char *why = g_strdup_printf(
        "%zu of %zu failures lie further after their last reading than lives are watched for",
        unseen, failures);
    return fail_for_silence(dataset, example, dataset->lives[example].steps - 1, why, error);
}

/* The steps at which a sensor takes a new value. Only there is a rounded, capped or held countdown
 * exact. */
struct changes {
    struct moments value, rul, size;
    double products; /* of the value's and RUL's deviations from their means */
    size_t lives;
};

/* FALSE if the value ever moves away from zero, as any sensor with noise does. */
static gboolean add_changes(struct changes *changes, const struct dataset *dataset, size_t index,
                            size_t sensor, gboolean by_clock)
{
    const struct step_rules *rules = &dataset->schema->rules;
    const struct life *life = &dataset->lives[index];
    const struct recorded_life *recorded = dataset->origins[index].recorded;
    const int64_t end =
        (recorded->ended ? recorded->ending.at : recorded->at[life->steps - 1]).clock;
    const double earlier = changes->value.count;
    double before = NAN;
    for (size_t step = 0; step < life->steps; step++) {
        const double value = life->values[step * rules->sensors + sensor];
        if (isnan(value) || value == before)
            continue;
        const double rul = by_clock ? (double)(end - recorded->at[step].clock) / (double)rules->step
                                    : (double)(life->end - life->elapsed[step]);
        if (fabs(value) > fabs(before) && rul > 1)
            return FALSE;
        if (!isnan(before)) {
            const double deviation = value - changes->value.mean;
            moments_add(&changes->value, value);
            moments_add(&changes->rul, rul);
            moments_add(&changes->size, fabs(value - before));
            changes->products += deviation * (rul - changes->rul.mean);
        }
        before = value;
    }
    changes->lives += changes->value.count > earlier;
    return TRUE;
}

/* Whether one line gives RUL from the value in all failed lives, and ends at zero. Wear does not:
 * it has noise, and its own pace in each life. `by_clock` counts the time spent off too. */
static gboolean counts_down(const struct dataset *dataset, size_t sensor, gboolean by_clock)
{
    struct changes changes = {0};
    for (size_t i = 0; i < dataset->count; i++)
        if (dataset->lives[i].failed && !add_changes(&changes, dataset, i, sensor, by_clock))
            return FALSE;
    const double count = changes.value.count;
    if (changes.lives < 2 ||
        count < (double)MAX(COUNTDOWN_LEAST_CHANGES, COUNTDOWN_CHANGES_IN_LIFE * changes.lives))
        return FALSE;
    const double slope = changes.products / changes.value.squares;
    const double variance = (changes.rul.squares - slope * changes.products) / count;
    const double rul_at_zero = changes.rul.mean - slope * changes.value.mean;
    return variance <= pow(COUNTDOWN_ERROR_STEPS, 2) &&
           fabs(rul_at_zero) <= fabs(slope) * changes.size.mean + 1;
}

/* Whether it all but never falls, not even at most repairs. Wear starts again there. */
static gboolean is_meter(const struct dataset *dataset, size_t sensor)
{
    const size_t sensors = dataset->schema->rules.sensors;
    size_t rises = 0, falls = 0, repairs = 0, restarts = 0;
    float before = NAN;
    for (size_t i = 0; i < dataset->count; i++) {
        if (i && dataset->origins[i].asset != dataset->origins[i - 1].asset)
            before = NAN;
        gboolean repaired = !isnan(before);
        for (size_t step = 0; step < dataset->lives[i].steps; step++) {
            const float value = dataset->lives[i].values[step * sensors + sensor];
            if (isnan(value))
                continue;
            rises += value > before;
            falls += value < before;
            repairs += repaired;
            restarts += repaired && value < before;
            repaired = FALSE;
            before = value;
        }
    }
    return rises >= METER_RISES * (falls + 1) && 2 * restarts < repairs;
}

gboolean train_check_sensors(const struct dataset *dataset, GError **error)
{
    char **names = dataset->schema->sensors;
    g_autoptr(GString) meters = g_string_new(NULL);
    for (size_t i = 0; names[i]; i++)
        if (is_meter(dataset, i))
            g_string_append_printf(meters, "%s%s", meters->len ? "," : "", names[i]);
    if (meters->len)
        return fail(error, RULD_ERROR_INVALID,
                    "a meter that runs on through repairs would soon outgrow what the model has "
                    "seen; leave such out with --ignore '%s'",
                    meters->str);
    for (size_t i = 0; names[i]; i++)
        if (counts_down(dataset, i, FALSE) || counts_down(dataset, i, TRUE))
            return fail(error, RULD_ERROR_INVALID,
                        "\"%s\" counts down to the failure, so it is the answer and no sensor; "
                        "leave it out with --ignore '%s'",
                        names[i], names[i]);
    return TRUE;
}
