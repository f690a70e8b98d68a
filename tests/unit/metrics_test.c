#include <math.h>

#include "core/rul/metrics.h"
#include "tests/unit/check.h"

#define assert_close(value, expected) assert_true(fabs((value) - (expected)) < 1e-9)

#define LENGTH 200

static struct metrics start(double cap)
{
    const struct metrics_rules rules = metrics_rules_for(cap, LENGTH, 1);
    return metrics_start(&rules);
}

/* A life of LENGTH steps, seen until `left` remain, whose RUL is predicted `offset` too high. */
static void add_offset_life(struct metrics *metrics, int left, double offset, bool failed)
{
    struct forecast rows[LENGTH];
    const int count = LENGTH - left;
    for (int i = 0; i < count; i++) {
        const double truth = LENGTH - 1 - i;
        rows[i] = (struct forecast){truth, fmin(truth + offset, metrics->rules.cap), NAN, NAN};
    }
    metrics_add_life(metrics, &(struct forecast_life){rows, (size_t)count, LENGTH, failed});
}

static void errors_are_those_of_a_worked_example(void **state)
{
    (void)state;
    struct metrics metrics = start(100);
    const struct forecast early[] = {{150, 97, 0, 0}, {120, 87, 0, 0}}, late[] = {{10, 20, 0, 0}};
    assert_close(metrics_add_life(&metrics, &(struct forecast_life){early, 2, 200, true}), 9 + 169);
    metrics_add_life(&metrics, &(struct forecast_life){late, 1, 200, true});
    metrics_add_life(&metrics, &(struct forecast_life){early, 2, 200, false});
    assert_close(error_tally_rmse(&metrics.all), sqrt((9 + 169 + 100) / 3.0));
    assert_close(error_tally_rmse(&metrics.last), sqrt((169 + 100) / 2.0));
    assert_close(error_tally_rmse(&metrics.last_uncapped), sqrt((33 * 33 + 100) / 2.0));
    assert_close(error_tally_rmse(&metrics.all_uncapped), sqrt((53 * 53 + 33 * 33 + 100) / 3.0));
    assert_close(tally_mean(metrics.all.absolute), 26 / 3.0);
    assert_close(tally_mean(metrics.all.bias), -2);
    assert_close(metrics.nasa_score, 2 * (M_E - 1));
}

static void intervals_count_below_the_cap_and_up_to_it(void **state)
{
    (void)state;
    struct metrics metrics = start(130);
    const struct forecast rows[] = {
        {130, 130, 100, NAN}, {129, 120, 100, NAN}, {50, 60, 51, 71},
        {26, 30, 20, 30},     {25, 30, NAN, NAN},
    };
    metrics_add_life(&metrics, &(struct forecast_life){rows, 5, 200, true});
    assert_close(tally_mean(metrics.interval.coverage), 2 / 3.0);
    assert_close(tally_mean(metrics.interval.width), (30 + 20 + 10) / 3.0);
    assert_int_equal(metrics.bands[0].declined, 1);
    assert_true(isnan(tally_mean(metrics.bands[0].coverage)));
    assert_close(tally_mean(metrics.bands[1].coverage), 0.5);
    assert_close(tally_mean(metrics.bands[4].width), 30);
}

static void bands_reach_the_cap_at_any_scale(void **state)
{
    (void)state;
    for (int i = 0; i < 2000; i++) {
        const double cap = 1e-4 * pow(1.013, i);
        const struct metrics_rules rules = metrics_rules_for(cap, 0, 1e-5);
        assert_in_range(rules.bands, 3, METRICS_MOST_BANDS);
        assert_true(rules.band_top[rules.bands - 1] == cap);
        assert_true(rules.band_top[rules.bands - 2] < cap);
    }
    assert_close(metrics_rules_for(INFINITY, 290, 1).band_top[5], 290);
}

static void convergence_starts_below_the_cap(void **state)
{
    (void)state;
    struct metrics metrics = start(101);
    add_offset_life(&metrics, 0, -12, true);
    assert_close(tally_mean(metrics.horizon), 100);
    for (size_t i = 0; i < METRICS_LAMBDAS; i++) {
        assert_close(tally_mean(metrics.relative_accuracy[i]), 1 - 12 / (75 - 25.0 * (double)i));
        assert_close(tally_mean(metrics.within_alpha[i]), i == 0);
    }
    add_offset_life(&metrics, 60, -21, true); /* never within 20 steps, and cut short */
    assert_int_equal(metrics.horizon.count, 1);
    assert_int_equal(metrics.within_alpha[0].count, 2);
    assert_int_equal(metrics.within_alpha[1].count, 1);
    add_offset_life(&metrics, 0, -21, true);
    assert_close(tally_mean(metrics.horizon), 50);
}

static void each_life_has_one_outcome_of_warning(void **state)
{
    (void)state;
    struct metrics metrics = start(130); /* warns at 25 */
    add_offset_life(&metrics, 0, 5, true);
    add_offset_life(&metrics, 30, -15, true);
    assert_int_equal(metrics.warnings.caught, 2);
    assert_close(tally_mean(metrics.warnings.time), 30);
    assert_close(metrics.warnings.shortest, 20);
    add_offset_life(&metrics, 0, 25, true); /* warned only as it fails */
    add_offset_life(&metrics, 0, 40, true);
    assert_int_equal(metrics.warnings.missed, 2);
    add_offset_life(&metrics, 0, -35, true);
    add_offset_life(&metrics, 0, -35, false);
    assert_int_equal(metrics.warnings.false_alarms, 2);
    add_offset_life(&metrics, 30, 0, true);
    add_offset_life(&metrics, 0, 0, false);
    assert_int_equal(metrics.warnings.undecided, 2);
    assert_close(tally_mean(metrics.warnings.life_lost), (20 + 40 + 60) / 3.0 / LENGTH);
}

static enum contest_verdict verdict_on(size_t lives, double even_gain, double odd_gain)
{
    struct contest contest = {0};
    for (size_t i = 0; i < lives; i++)
        contest_add(&contest, 100, 100 + (i % 2 ? odd_gain : even_gain));
    return contest_verdict(&contest);
}

static void a_lead_must_be_more_than_luck(void **state)
{
    (void)state;
    assert_int_equal(verdict_on(0, 1, 1), CONTEST_NOT_BETTER);
    assert_int_equal(verdict_on(20, 0, 0), CONTEST_NOT_BETTER);
    assert_int_equal(verdict_on(20, 5, -6), CONTEST_NOT_BETTER);
    assert_int_equal(verdict_on(20, 6, -5), CONTEST_UNCLEAR);
    assert_int_equal(verdict_on(2000, 6, -5), CONTEST_BETTER);
    assert_int_equal(verdict_on(2, 50, 50), CONTEST_UNCLEAR);
}

static void nmi_ignores_names_and_punishes_merging(void **state)
{
    (void)state;
    assert_close(metrics_nmi((size_t[]){0, 5, 0, 0, 3, 0}, 3, 2), 1);
    assert_close(metrics_nmi((size_t[]){2, 4, 1, 2}, 2, 2), 0);
    assert_close(metrics_nmi((size_t[]){7, 7, 0, 0, 0, 0, 7, 7}, 2, 4), 2 / 3.0);
    assert_close(metrics_nmi((size_t[]){3, 4}, 1, 2), 0);
    assert_close(metrics_nmi((size_t[]){13096, 0}, 2, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_are_those_of_a_worked_example),
        cmocka_unit_test(intervals_count_below_the_cap_and_up_to_it),
        cmocka_unit_test(bands_reach_the_cap_at_any_scale),
        cmocka_unit_test(convergence_starts_below_the_cap),
        cmocka_unit_test(each_life_has_one_outcome_of_warning),
        cmocka_unit_test(a_lead_must_be_more_than_luck),
        cmocka_unit_test(nmi_ignores_names_and_punishes_merging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
