#include <math.h>

#include "core/nn/random.h"
#include "core/rul/baseline.h"
#include "tests/unit/check.h"

#define LIVES 3000
#define SHAPE 3.0
#define SCALE 1000.0

#define assert_near(value, expected, tolerance)                                                    \
    assert_true(fabs((value) - (expected)) <= (tolerance))

/* The fit reads no sensors, so each life has only its first step. */
struct sample {
    struct life lives[LIVES];
    float ages[LIVES];
};

static const int64_t first_step = 0;

static void draw(struct sample *sample, double latest_entry, double longest_watch)
{
    struct random random = {7};
    for (size_t i = 0; i < LIVES;) {
        const double length = round(SCALE * pow(-log1p(-random_uniform(&random)), 1 / SHAPE));
        const double entry = 1 + floor(latest_entry * random_uniform(&random));
        const double watch = floor(longest_watch * random_uniform(&random));
        if (length < entry)
            continue;
        sample->ages[i] = (float)entry;
        sample->lives[i] = (struct life){
            .steps = 1,
            .age = &sample->ages[i],
            .elapsed = &first_step,
            .end = (int64_t)fmin(length - entry, watch),
            .failed = length - entry <= watch,
        };
        i++;
    }
}

static void assert_recovers(const struct sample *sample)
{
    struct baseline baseline;
    assert_true(baseline_fit(sample->lives, LIVES, &baseline));
    assert_near(baseline.shape, SHAPE, 0.3);
    assert_near(baseline.scale, SCALE, 40);
}

static void recovers_the_law_from_whole_censored_and_late_lives(void **state)
{
    (void)state;
    static struct sample sample;
    draw(&sample, 0, 1e9);
    assert_recovers(&sample);
    draw(&sample, 0, 1000); /* four in five are censored */
    assert_recovers(&sample);
    draw(&sample, 1500, 600);
    assert_recovers(&sample);
}

static void lives_of_unknown_age_count_only_for_want_of_others(void **state)
{
    (void)state;
    static struct sample sample;
    draw(&sample, 1500, 1e9);
    for (size_t i = 0; i < LIVES; i += 2)
        sample.ages[i] = NAN;
    assert_recovers(&sample);
    draw(&sample, 0, 1e9);
    for (size_t i = 0; i < LIVES; i++)
        sample.ages[i] = NAN;
    assert_recovers(&sample);
}

static void needs_a_failure_and_makes_do_with_one(void **state)
{
    (void)state;
    const float age = 1;
    struct life life = {.steps = 1, .age = &age, .elapsed = &first_step, .end = 99};
    struct baseline baseline;
    assert_false(baseline_fit(&life, 1, &baseline));
    life.failed = true;
    assert_true(baseline_fit(&life, 1, &baseline));
    assert_near(baseline_mean(&baseline, 40, INFINITY), 60, 2);
    assert_near(baseline_mean(&baseline, 1e12, INFINITY), 0, 1e-6);
    assert_near(baseline_quantile(&baseline, 1e12, 0.95), 0, 1e-6);
}

static void predicts_as_the_closed_forms_do(void **state)
{
    (void)state;
    const struct baseline memoryless = {.shape = 1, .scale = 100};
    for (int age = 0; age < 1000; age += 90) {
        assert_near(baseline_quantile(&memoryless, age, 0.5), 100 * log(2), 1e-6);
        assert_near(baseline_mean(&memoryless, age, INFINITY), 100, 0.5);
        assert_near(baseline_mean(&memoryless, age, 50), 100 * (1 - exp(-0.5)), 0.01);
    }
    const struct baseline wearing = {.shape = 2, .scale = 100};
    assert_near(baseline_quantile(&wearing, 300, 1 - exp(-16)), 200, 1e-3);
    assert_near(baseline_mean(&wearing, 50, INFINITY), 50 * sqrt(M_PI) * exp(0.25) * erfc(0.5),
                0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recovers_the_law_from_whole_censored_and_late_lives),
        cmocka_unit_test(lives_of_unknown_age_count_only_for_want_of_others),
        cmocka_unit_test(needs_a_failure_and_makes_do_with_one),
        cmocka_unit_test(predicts_as_the_closed_forms_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
