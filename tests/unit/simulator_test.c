#include "core/rul/simulator.h"
#include "tests/unit/check.h"

#define LIVES 400

static void lives_have_the_length_and_the_endings_asked_for(void **state)
{
    (void)state;
    struct simulation simulation = simulation_default();
    simulation.mean_life = 80;
    simulation.preventive = 0.3;
    struct simulated_asset asset = simulator_asset(&simulation, 1);
    double lengths = 0, replaced = 0;
    for (int life = 0; life < LIVES; life++) {
        struct simulated_step step = simulator_step(&simulation, &asset);
        lengths += (double)step.rul + 1;
        while (!step.ends) {
            const int64_t before = step.rul;
            step = simulator_step(&simulation, &asset);
            assert_int_equal(step.rul, before - 1);
        }
        assert_int_equal(step.ending == EVENT_FAILURE, step.rul == 0);
        replaced += step.ending == EVENT_REPLACEMENT;
    }
    assert_true(fabs(lengths / LIVES - 80) < 3);
    assert_true(fabs(replaced / LIVES - 0.3) < 0.07);
}

static void only_the_chosen_sensors_drift(void **state)
{
    (void)state;
    const struct simulation simulation = {
        .seed = 3, .conditions = 1, .mean_life = 50, .drifts = {[1] = true, [8] = true}};
    struct simulated_asset asset = simulator_asset(&simulation, 1);
    double change[SIMULATOR_SENSORS] = {0};
    for (int life = 0; life < LIVES; life++) {
        const struct simulated_step first = simulator_step(&simulation, &asset);
        struct simulated_step last = first;
        while (!last.ends)
            last = simulator_step(&simulation, &asset);
        for (size_t i = 0; i < SIMULATOR_SENSORS; i++)
            change[i] += (last.values[i] - first.values[i]) / LIVES;
    }
    for (size_t i = 0; i < SIMULATOR_SENSORS; i++) {
        const struct simulated_sensor *sensor = &simulated_sensors[i];
        assert_true(fabs(change[i] - (simulation.drifts[i] ? sensor->worn : 0)) <
                    0.3 * sensor->noise);
    }
}

static void every_condition_occurs_and_no_other(void **state)
{
    (void)state;
    struct simulation simulation = simulation_default();
    for (size_t count = 1; count <= SIMULATOR_MOST_CONDITIONS; count++) {
        simulation.conditions = count;
        struct simulated_asset asset = simulator_asset(&simulation, 1);
        unsigned seen = 0;
        for (int i = 0; i < 1000; i++)
            seen |= 1U << simulator_step(&simulation, &asset).condition;
        assert_int_equal(seen, (1U << count) - 1);
    }
}

static float first_value(uint64_t seed, uint64_t number)
{
    struct simulation simulation = simulation_default();
    simulation.seed = seed;
    struct simulated_asset asset = simulator_asset(&simulation, number);
    return simulator_step(&simulation, &asset).values[1];
}

static void fleets_of_neighbouring_seeds_share_no_asset(void **state)
{
    (void)state;
    for (uint64_t a = 0; a < 25; a++)
        for (uint64_t b = 0; b <= a; b++)
            assert_int_equal(first_value(a / 5, a % 5) == first_value(b / 5, b % 5), a == b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lives_have_the_length_and_the_endings_asked_for),
        cmocka_unit_test(only_the_chosen_sensors_drift),
        cmocka_unit_test(every_condition_occurs_and_no_other),
        cmocka_unit_test(fleets_of_neighbouring_seeds_share_no_asset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
