#include "tests/unit/check.h"
#include <glib.h>

#include "core/rul/recorder.h"

#define A value_absent()
#define BAD NAN

struct row {
    int64_t clock;
    float values[2];
    uint32_t run;
};

static const float no_minimum[] = {-INFINITY, -INFINITY};
static const float no_maximum[] = {INFINITY, INFINITY};
static const uint32_t never_stuck[] = {0, 0};

/* Steps of 10 clock units on a time clock. */
static struct step_rules rules_for(enum clock_kind clock)
{
    return (struct step_rules){.clock = clock,
                               .sensors = 2,
                               .step = clock == CLOCK_TIME ? 10 : 1,
                               .max_jump = 500,
                               .minimum = no_minimum,
                               .maximum = no_maximum,
                               .stuck_steps = never_stuck};
}

static void describe_life(struct recorded_life *recorded, void *text)
{
    const struct life *life = &recorded->life;
    g_string_append(text, "[");
    for (size_t i = 0; i < life->steps; i++)
        g_string_append_printf(text, "%d@%g:%g,%g ", (int)recorded->at[i].clock,
                               fabsf(life->age[i]), fabsf(life->values[2 * i]),
                               fabsf(life->values[2 * i + 1]));
    g_string_append_printf(text, "%s%d]", life->failed ? "fails" : "to", (int)life->end);
    recorded_life_free(recorded);
}

/* Lives read "[clock@age:value,value ... fails END]"; an x stands for a reading set aside. */
static void expect(const struct timeline *timeline, const struct row *rows, size_t count,
                   const char *wanted)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree struct reading *readings = g_new(struct reading, count);
    for (size_t i = 0; i < count; i++)
        readings[i] =
            (struct reading){.at = {rows[i].clock, rows[i].run}, .values = rows[i].values};
    struct recorder *recorder = recorder_new(timeline, describe_life, text);
    for (size_t i = 0; i < count; i++)
        if (!recorder_take(recorder, readings + i, count - i))
            g_string_append_c(text, 'x');
    assert_true(recorder_finish(recorder));
    assert_string_equal(text->str, wanted);
}

static void a_step_is_the_mean_of_its_good_values(void **state G_GNUC_UNUSED)
{
    const struct step_rules rules = rules_for(CLOCK_TIME);
    const struct row rows[] = {
        {-3, {8, 8}, 0}, {0, {1, A}, 0}, {4, {BAD, 5}, 0}, {9, {3, A}, 0}, {10, {BAD, 7}, 0}};
    expect(&(struct timeline){.rules = &rules}, rows, G_N_ELEMENTS(rows),
           "[-10@nan:8,8 0@nan:2,5 10@nan:nan,7 to2]");
}

static void a_hold_ends_at_its_limit_or_a_bad_value(void **state G_GNUC_UNUSED)
{
    struct step_rules rules = rules_for(CLOCK_TIME);
    rules.hold = 20;
    const struct row rows[] = {{0, {1, 2}, 0}, {10, {A, BAD}, 0}, {60, {A, 4}, 0}};
    expect(&(struct timeline){.rules = &rules}, rows, G_N_ELEMENTS(rows),
           "[0@nan:1,2 10@nan:1,nan 20@nan:1,nan 60@nan:nan,4 to6]");
}

static void off_freezes_age(void **state G_GNUC_UNUSED)
{
    struct step_rules rules = rules_for(CLOCK_TIME);
    rules.off = (struct off_rule){.set = true, .below = true, .sensor = 1, .threshold = 5};
    const struct event events[] = {{.at.clock = CLOCK_AT_START, .kind = EVENT_AGE, .age = 100},
                                   {.at.clock = 2000, .kind = EVENT_FAILURE}};
    const struct row rows[] = {
        {0, {1, 9}, 0}, {10, {1, 0}, 0}, {500, {1, A}, 0}, {900, {2, 9}, 0}, {910, {2, 0}, 0}};
    expect(&(struct timeline){&rules, events, G_N_ELEMENTS(events)}, rows, G_N_ELEMENTS(rows),
           "[0@100:1,9 900@101:2,9 fails1]");
}

static void events_split_lives_even_within_a_step(void **state G_GNUC_UNUSED)
{
    const struct step_rules rules = rules_for(CLOCK_TIME);
    const struct event events[] = {{.at.clock = -50, .kind = EVENT_REPLACEMENT},
                                   {.at.clock = 14, .kind = EVENT_FAILURE},
                                   {.at.clock = 14, .kind = EVENT_REPLACEMENT},
                                   {.at.clock = 55, .kind = EVENT_REPLACEMENT}};
    const struct row rows[] = {{0, {1, 1}, 0}, {14, {2, 2}, 0}, {15, {3, 3}, 0}, {20, {4, 4}, 0}};
    expect(&(struct timeline){&rules, events, G_N_ELEMENTS(events)}, rows, G_N_ELEMENTS(rows),
           "[0@5:1,1 10@6:2,2 fails1][15@1:3,3 20@2:4,4 to4]");
}

static void
a_later_life_starts_young_whether_or_not_the_counter_restarts(void **state G_GNUC_UNUSED)
{
    const struct step_rules rules = rules_for(CLOCK_CYCLE);
    const struct event events[] = {{.at.clock = 71, .kind = EVENT_FAILURE}};
    const struct row rows[] = {{70, {1, 1}, 0}, {71, {2, 2}, 0}, {72, {3, 3}, 0}, {1, {4, A}, 1}};
    expect(&(struct timeline){&rules, events, G_N_ELEMENTS(events)}, rows, G_N_ELEMENTS(rows),
           "[70@70:1,1 71@71:2,2 fails1][72@1:3,3 to0][1@1:4,nan to0]");
}

static void a_jump_counts_once_readings_continue_from_it(void **state G_GNUC_UNUSED)
{
    const struct step_rules rules = rules_for(CLOCK_CYCLE);
    const struct timeline timeline = {.rules = &rules};
    const struct row rows[] = {{1, {1, 1}, 0},
                               {9000, {2, 2}, 0},
                               {9001, {3, 3}, 0},
                               {9002, {4, 4}, 0},
                               {65535, {5, 5}, 0}};
    expect(&timeline, rows, 3, "xx[1@1:1,1 to0]");
    expect(&timeline, rows, 5, "x[1@1:1,1 9000@9000:2,2 9001@9001:3,3 9002@9002:4,4 to9001]");
    const struct row sparse[] = {
        {0, {1, 1}, 0}, {2000, {2, 2}, 0}, {4100, {3, 3}, 0}, {6000, {4, 4}, 0}};
    expect(&timeline, sparse, 4, "[0@0:1,1 2000@2000:2,2 4100@4100:3,3 6000@6000:4,4 to6000]");
}

static void stuck_and_impossible_values_are_missing(void **state G_GNUC_UNUSED)
{
    struct step_rules rules = rules_for(CLOCK_CYCLE);
    rules.stuck_steps = (const uint32_t[]){3, 0};
    rules.maximum = (const float[]){INFINITY, 10};
    const struct row rows[] = {
        {1, {7, 1}, 0}, {2, {7, 11}, 0}, {3, {7, 1}, 0}, {4, {7, 1}, 0}, {5, {8, 1}, 0}};
    expect(&(struct timeline){.rules = &rules}, rows, G_N_ELEMENTS(rows),
           "[1@1:7,1 2@2:7,nan 3@3:nan,1 4@4:nan,1 5@5:8,1 to4]");
}

static void ignore_closing(void *context G_GNUC_UNUSED)
{
}

static void only_what_changes_the_past_is_late(void **state G_GNUC_UNUSED)
{
    const struct step_rules rules = rules_for(CLOCK_TIME);
    const struct timeline timeline = {.rules = &rules};
    g_autofree struct stepper *stepper = g_malloc0(stepper_size(2));
    const float first[] = {1, A};
    const float second[] = {A, 2};
    stepper_feed(stepper, &timeline, &(struct reading){.at.clock = 15, .values = first},
                 ignore_closing, NULL);
    const struct {
        int64_t clock;
        const float *values;
        enum step_fit fit;
    } cases[] = {{15, first, STEP_FITS},
                 {12, second, STEP_FITS},
                 {12, first, STEP_LATE},
                 {9, second, STEP_LATE},
                 {99999, first, STEP_FITS}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct reading reading = {.at.clock = cases[i].clock, .values = cases[i].values};
        assert_int_equal(stepper_fit(stepper, &timeline, &reading), cases[i].fit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_is_the_mean_of_its_good_values),
        cmocka_unit_test(a_hold_ends_at_its_limit_or_a_bad_value),
        cmocka_unit_test(off_freezes_age),
        cmocka_unit_test(events_split_lives_even_within_a_step),
        cmocka_unit_test(a_later_life_starts_young_whether_or_not_the_counter_restarts),
        cmocka_unit_test(a_jump_counts_once_readings_continue_from_it),
        cmocka_unit_test(stuck_and_impossible_values_are_missing),
        cmocka_unit_test(only_what_changes_the_past_is_late),
    };
    return cmocka_run_group_tests_name("steps", tests, NULL, NULL);
}
