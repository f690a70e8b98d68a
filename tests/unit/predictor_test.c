/* Trains small predictors on simulated pumps, and holds them to what is known of those. */
#include <cblas.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/rul/attribution.h"
#include "core/rul/course.h"
#include "core/rul/simulator.h"
#include "tests/unit/gradient.h"

enum {
    SENSORS = SIMULATOR_SENSORS,
    TRAINING = 50,
    LIVES = 90,
    CAP = 80,
    LONGEST = 600,
    STATE = 256,
};

struct fleet {
    struct life lives[LIVES];
    uint8_t *conditions[LIVES];
    size_t count;
};

static struct fleet simulate(const struct simulation *simulation, size_t count)
{
    struct fleet fleet = {.count = count};
    for (size_t i = 0; i < count; i++) {
        struct simulated_asset asset = simulator_asset(simulation, i);
        const size_t steps = (size_t)asset.last_age;
        float *values = calloc(steps, sizeof(float[SENSORS])), *age = calloc(steps, sizeof *age);
        int64_t *elapsed = calloc(steps, sizeof *elapsed);
        fleet.conditions[i] = calloc(steps, 1);
        fleet.lives[i] = (struct life){
            steps, values, age, elapsed, asset.last_age - 1, asset.last_age == asset.failure_age};
        for (size_t t = 0; t < steps; t++) {
            const struct simulated_step step = simulator_step(simulation, &asset);
            memcpy(values + t * SENSORS, step.values, sizeof step.values);
            age[t] = (float)t + 1;
            elapsed[t] = (int64_t)t;
            fleet.conditions[i][t] = (uint8_t)step.condition;
        }
    }
    return fleet;
}

static void fleet_clear(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->count; i++) {
        free((void *)fleet->lives[i].values);
        free((void *)fleet->lives[i].age);
        free((void *)fleet->lives[i].elapsed);
        free(fleet->conditions[i]);
    }
}

static void train(struct course *course, const struct life *lives, size_t count, float cap,
                  size_t members, size_t epochs)
{
    struct course_plan plan = {.recipe = recipe_default, .cap = cap, .seed = 1};
    plan.recipe.members = members;
    plan.recipe.epochs = epochs;
    assert_true(course_begin(course, &plan, lives, count, SENSORS));
    struct losses losses;
    for (size_t i = 0; i < members * epochs; i++)
        assert_true(learner_epoch(course->learners[i % members], &losses));
    assert_true(course_finish(course));
}

/* One predictor, trained on the first lives, serves most tests. */
static struct fleet pumps;
static struct course trained;
static const struct predictor *const predictor = &trained.predictor;
static float scratch[1 << 15];

static int set_up(void **state)
{
    (void)state;
    struct simulation simulation = simulation_default();
    simulation.preventive = 0;
    pumps = simulate(&simulation, LIVES);
    train(&trained, pumps.lives, TRAINING, CAP, 3, 12);
    assert_true(predictor_scratch_floats(predictor) <= sizeof scratch / sizeof *scratch);
    assert_true(predictor_state_floats(predictor) <= STATE);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    course_clear(&trained);
    fleet_clear(&pumps);
    return 0;
}

struct accuracy {
    double rmse, bias, coverage;
};

static float upper_of(const struct predictor *of, const struct prediction *prediction)
{
    return isnan(prediction->upper) ? of->cap : prediction->upper;
}

/* Over the steps below the cap. */
static struct accuracy measure(const struct predictor *of, const struct life *lives, size_t count)
{
    struct accuracy sum = {0};
    double rows = 0;
    for (const struct life *life = lives; life < lives + count; life++) {
        float state[STATE];
        struct prediction *all = calloc(life->steps, sizeof *all);
        predictor_replay(of, life, state, scratch, all, NULL);
        for (size_t t = 0; t < life->steps; t++) {
            const float truth = (float)(life->end - life->elapsed[t]);
            assert_true(all[t].lower <= all[t].rul && all[t].rul <= upper_of(of, &all[t]));
            if (truth >= of->cap)
                continue;
            rows++;
            sum.rmse += pow(all[t].rul - truth, 2);
            sum.bias += all[t].rul - truth;
            sum.coverage += truth >= all[t].lower && truth <= upper_of(of, &all[t]);
        }
        free(all);
    }
    return (struct accuracy){sqrt(sum.rmse / rows), sum.bias / rows, sum.coverage / rows};
}

static struct life part_of(const struct life *life, size_t from, size_t to)
{
    struct life part = *life;
    part.steps = to - from;
    part.values += from * SENSORS;
    part.age += from;
    part.elapsed += from;
    return part;
}

static void intervals_hold_on_new_lives_whole_or_joined_late(void **state)
{
    (void)state;
    struct accuracy accuracy = measure(predictor, pumps.lives + TRAINING, LIVES - TRAINING);
    assert_true(accuracy.rmse < 12);
    assert_true(accuracy.coverage > 0.85 && accuracy.coverage < 0.98);
    struct life late[LIVES - TRAINING];
    for (size_t i = TRAINING; i < LIVES; i++)
        late[i - TRAINING] =
            part_of(&pumps.lives[i], pumps.lives[i].steps / 2, pumps.lives[i].steps);
    accuracy = measure(predictor, late, LIVES - TRAINING);
    assert_true(accuracy.rmse < 14 && accuracy.coverage > 0.85);
}

static void probabilities_agree_with_the_interval(void **state)
{
    (void)state;
    static struct prediction all[LONGEST];
    float memory[STATE];
    const struct life *life = &pumps.lives[TRAINING];
    predictor_replay(predictor, life, memory, scratch, all, NULL);
    const struct prediction *at = &all[life->steps - 30];
    assert_float_equal(distribution_cdf(at->knots, at->lower), 0.05, 1e-4);
    assert_float_equal(distribution_cdf(at->knots, at->upper), 0.95, 1e-4);
    for (int steps = 0; steps < CAP; steps++)
        assert_true(distribution_cdf(at->knots, steps) <= distribution_cdf(at->knots, steps + 1));
}

static void censored_lives_do_not_shorten_predictions(void **state)
{
    (void)state;
    struct life cut[TRAINING];
    struct random random = {5};
    for (size_t i = 0; i < TRAINING; i++) {
        cut[i] = pumps.lives[i];
        if (i % 5 > 1) {
            cut[i].steps = 1 + random_below(&random, cut[i].steps - 1);
            cut[i].end = cut[i].elapsed[cut[i].steps - 1];
            cut[i].failed = false;
        }
    }
    struct course course;
    train(&course, cut, TRAINING, CAP, 2, 12);
    const struct accuracy accuracy =
        measure(&course.predictor, pumps.lives + TRAINING, LIVES - TRAINING);
    assert_true(accuracy.rmse < 14 && accuracy.bias > -2);
    course_clear(&course);
}

/* With a cap in proportion the network ticks in strides; with a small one, health is thinned. */
static void long_lives_train_in_few_updates(void **state)
{
    (void)state;
    struct simulation simulation = simulation_default();
    simulation.preventive = 0;
    simulation.mean_life = 10000;
    struct fleet fleet = simulate(&simulation, 24);
    for (int cap = 5000; cap >= 1000; cap -= 4000) {
        struct course course;
        train(&course, fleet.lives, 20, (float)cap, 3, 6);
        assert_true(course.predictor.spans.stride > 1);
        assert_true(measure(&course.predictor, fleet.lives + 20, 4).rmse < 0.3 * cap);
        course_clear(&course);
    }
    fleet_clear(&fleet);
}

static void batches_agree_with_single_steps(void **state)
{
    (void)state;
    enum {
        STEPS = 60
    };
    static float states[2][LIVES][STATE];
    static struct prediction together[LIVES], alone[STEPS];
    for (size_t t = 0; t < STEPS; t++) {
        struct model_step steps[LIVES];
        for (size_t i = 0; i < LIVES; i++) {
            const struct life *life = &pumps.lives[i];
            const size_t at = life->steps - STEPS + t;
            steps[i] = (struct model_step){life->values + at * SENSORS, life->age[at],
                                           life->elapsed[at],           states[t % 2][i],
                                           states[1 - t % 2][i],        &together[i]};
        }
        predictor_advance(predictor, steps, LIVES, scratch);
    }
    for (size_t i = 0; i < LIVES; i++) {
        const struct life *life = &pumps.lives[i];
        const struct life last = part_of(life, life->steps - STEPS, life->steps);
        predictor_replay(predictor, &last, states[0][0], scratch, alone, NULL);
        assert_float_equal(alone[STEPS - 1].rul, together[i].rul, 0.001);
        assert_float_equal(alone[STEPS - 1].lower, together[i].lower, 0.001);
    }
}

/* Gives the same values `count` times to a pump that is 20 steps from failure. */
static struct prediction after(const float *values, float age, size_t count)
{
    const struct life *life = &pumps.lives[TRAINING];
    const struct life most = part_of(life, 0, life->steps - 20);
    float state[STATE];
    predictor_replay(predictor, &most, state, scratch, NULL, NULL);
    struct prediction prediction;
    for (size_t t = 0; t < count; t++)
        predictor_advance(
            predictor,
            &(struct model_step){values ? values : life->values + most.steps * SENSORS, age,
                                 (int64_t)(most.steps + t), state, state, &prediction},
            1, scratch);
    for (size_t i = 0; i < predictor_state_floats(predictor); i++)
        assert_true(isfinite(state[i]));
    assert_true(prediction.rul >= 0 && prediction.rul <= CAP);
    return prediction;
}

static bool is_wide(struct prediction prediction)
{
    const float *knots = prediction.knots;
    return knots[KNOT_UPPER] + knots[KNOT_SHIFT] > 5 * (knots[KNOT_LOWER] + knots[KNOT_SHIFT]);
}

static void what_was_never_seen_gets_a_wide_answer(void **state)
{
    (void)state;
    const float age = (float)pumps.lives[TRAINING].steps - 19;
    struct prediction prediction = after(NULL, age, 1);
    assert_true(!prediction.out_of_range && !is_wide(prediction));
    const float extremes[] = {1e38F, -3.4e38F, 1e6F, NAN};
    for (size_t i = 0; i < 4; i++) {
        float values[SENSORS];
        for (size_t sensor = 0; sensor < SENSORS; sensor++)
            values[sensor] = extremes[i];
        prediction = after(values, age, 30);
        assert_true(is_wide(prediction));
        assert_int_equal(prediction.out_of_range, !isnan(extremes[i]));
    }
    prediction = after(NULL, 1e15F, 1);
    assert_true(prediction.out_of_range && is_wide(prediction));
    prediction = after(NULL, NAN, 5000);
    assert_true(prediction.out_of_range && is_wide(prediction));
}

/* The sensors that drift die half way through each life, and the others go on looking healthy. */
static void losing_every_sign_of_wear_leaves_an_honest_interval(void **state)
{
    (void)state;
    static float values[LONGEST * SENSORS];
    static struct prediction all[LONGEST];
    float memory[STATE];
    size_t sure_of_life = 0;
    for (size_t i = TRAINING; i < LIVES; i++) {
        struct life life = pumps.lives[i];
        for (size_t at = 0; at < life.steps * SENSORS; at++) {
            const bool dead =
                at / SENSORS > life.steps / 2 && simulation_default().drifts[at % SENSORS];
            values[at] = dead ? NAN : life.values[at];
        }
        life.values = values;
        predictor_replay(predictor, &life, memory, scratch, all, NULL);
        sure_of_life += all[life.steps - 15].lower > 15;
    }
    assert_in_range(sure_of_life, 0, (LIVES - TRAINING) / 4);
}

static void a_wide_law_has_no_heap_of_probability_at_zero(void **state)
{
    (void)state;
    const float scale = 1000, location = distribution_position(0.6F), reach = 2;
    const float lower = distribution_lower(location, reach, distribution_floor(scale));
    const float knots[] = {scale * distribution_rul(lower), 600,
                           scale * distribution_rul(location + reach), scale * DISTRIBUTION_SHIFT};
    assert_true(distribution_rul(location - reach) < 0 && knots[KNOT_LOWER] > 20);
    assert_true(distribution_cdf(knots, 1) > 0 && distribution_cdf(knots, 1) < 0.005);
    assert_float_equal(distribution_cdf(knots, knots[KNOT_LOWER] - 0.01), 0.05, 1e-4);
}

static void the_steps_of_a_coarse_sensor_are_no_regimes(void **state)
{
    (void)state;
    static float values[TRAINING][LONGEST];
    struct life lives[TRAINING];
    struct random random = {3};
    for (size_t i = 0; i < TRAINING; i++) {
        lives[i] = pumps.lives[i];
        lives[i].values = values[i];
        for (size_t t = 0; t < lives[i].steps; t++)
            values[i][t] = roundf((float)(1.5 * random_normal(&random) +
                                          30 * pow((double)t / (double)lives[i].steps, 6)));
    }
    struct course course;
    assert_true(
        course_begin(&course, &(struct course_plan){.recipe = recipe_default}, lives, TRAINING, 1));
    assert_int_equal(course.predictor.regimes.count, 1);
    course_clear(&course);
}

static void the_lifelong_mean_still_moves_after_a_million_steps(void **state)
{
    (void)state;
    float floats[STATE] = {0}, features[STATE], standard[SENSORS] = {0};
    struct memory *memory = (struct memory *)floats;
    for (int64_t t = 0; t < 1100000; t++) {
        standard[0] = t < 1000000 ? 2.F : 2.01F;
        const struct tick tick = {standard, (const float[MOST_REGIMES]){1}, NAN, t};
        features_make(&predictor->regimes, &predictor->spans, &tick, memory, features);
    }
    assert_float_equal(memory->means[SENSORS], 2.01F, 0.001);
}

static void drifting_sensors_rank_first_and_contributions_add_up(void **state)
{
    (void)state;
    const struct simulation simulation = simulation_default();
    for (const struct life *life = pumps.lives + TRAINING; life < pumps.lives + LIVES; life += 4) {
        /* Every other time, only the last steps are at hand. */
        const size_t to = life->steps - 15, from = (life - pumps.lives) / 4 % 2 ? to - 20 : 0;
        const struct life early = part_of(life, 0, from), recent = part_of(life, from, to);
        const struct life whole = part_of(life, 0, to);
        static struct prediction all[LONGEST];
        float before[STATE], contributions[SENSORS], healthy_rul, sum = 0;
        predictor_replay(predictor, &whole, before, scratch, all, NULL);
        predictor_replay(predictor, &early, before, scratch, NULL, NULL);
        assert_true(
            attribution_compute(predictor, before, &recent, scratch, contributions, &healthy_rul));
        for (size_t i = 0; i < SENSORS; i++) {
            sum += contributions[i];
            for (size_t other = 0; simulation.drifts[i] && other < SENSORS; other++)
                assert_true(simulation.drifts[other] || contributions[i] < contributions[other]);
        }
        assert_float_equal(healthy_rul + sum, all[to - 1].rul, 0.01);
    }
}

static void regimes_are_found_despite_holes_glitches_and_a_fault_that_jumps(void **state)
{
    (void)state;
    struct simulation simulation = simulation_default();
    struct random random = {9};
    for (simulation.conditions = 1; simulation.conditions <= 6; simulation.conditions++) {
        struct fleet fleet = simulate(&simulation, 30);
        for (const struct life *life = fleet.lives; life < fleet.lives + fleet.count; life++)
            for (size_t at = 0; at < life->steps * SENSORS; at++) {
                float *value = (float *)&life->values[at];
                const double luck = random_uniform(&random);
                if (at % SENSORS == SENSORS - 1 && at / SENSORS + 8 > life->steps)
                    *value += 20 * simulated_sensors[SENSORS - 1].noise;
                *value = luck < 0.001 ? 1e38F : luck < 0.05 ? NAN : *value;
            }
        struct course course;
        assert_true(course_begin(&course, &(struct course_plan){.recipe = recipe_default},
                                 fleet.lives, fleet.count, SENSORS));
        assert_int_equal(course.predictor.regimes.count, simulation.conditions);
        size_t pairs[6][6] = {0}, agreeing = 0;
        for (size_t t = 0; t < fleet.lives[0].steps; t++) {
            float posterior[MOST_REGIMES];
            pairs[fleet.conditions[0][t]][regimes_gate(
                &course.predictor.regimes, fleet.lives[0].values + t * SENSORS, posterior)]++;
        }
        for (size_t i = 0; i < 6; i++) {
            size_t most = 0;
            for (size_t regime = 0; regime < 6; regime++)
                most = pairs[i][regime] > most ? pairs[i][regime] : most;
            agreeing += most;
        }
        assert_true(agreeing >= 0.98 * fleet.lives[0].steps);
        course_clear(&course);
        fleet_clear(&fleet);
    }
}

enum {
    ROWS = 8
};

struct whole {
    struct predictor predictor;
    struct feed feed;
    float parameters[2048], tape[2048], d_tape[2048];
};

static double whole_loss(void *context)
{
    static const struct usage_constraint constraint = {5, 0.5F, {0.8F, 0.2F}};
    struct whole *w = context;
    const struct network *network = &w->predictor.network;
    const float *outputs = network_forward(network, w->parameters, &w->feed.window, w->feed.input,
                                           (float[12]){0}, w->tape);
    return mixture_constrain(&network->front, &constraint, ROWS, w->feed.weights, w->tape,
                             w->d_tape) +
           learner_loss(&w->predictor, &w->feed, outputs, network_output(network, ROWS, w->d_tape));
}

static void both_presets_have_the_right_gradient(void **state)
{
    (void)state;
    struct target targets[ROWS] = {{0.9F, false}, {0.5F, true}, {3, false},    {2, true},
                                   {0.7F, false}, {0.9F, true}, {0.6F, false}, {1, false}};
    float input[ROWS * 3], weights[ROWS] = {1, 1, 2, 1, 1, 1, 1, 0};
    for (size_t plain = 0; plain < 2; plain++) {
        struct whole w = {.predictor = {.plain = plain, .scale = 1, .cap = 1.5F},
                          .feed = {{ROWS / 2, 2, NULL}, input, targets, weights}};
        w.predictor.shape = (struct network_shape){1 + plain, {4, 3}, 3, 4, 2 - plain};
        const struct network *network = &w.predictor.network;
        w.predictor.network = network_layout(3, &w.predictor.shape);
        assert_true(network->parameter_count <= 2048);
        struct random random = {2};
        random_fill(&random, input, ROWS * 3, 2);
        network_initialise(network, w.parameters, &random);
        float gradient[2048] = {0};
        whole_loss(&w);
        network_backward(network, w.parameters, &w.feed.window, input, w.tape, w.d_tape, gradient);
        assert_gradient(whole_loss, &w, w.parameters, gradient, network->parameter_count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_presets_have_the_right_gradient),
        cmocka_unit_test(intervals_hold_on_new_lives_whole_or_joined_late),
        cmocka_unit_test(probabilities_agree_with_the_interval),
        cmocka_unit_test(censored_lives_do_not_shorten_predictions),
        cmocka_unit_test(long_lives_train_in_few_updates),
        cmocka_unit_test(batches_agree_with_single_steps),
        cmocka_unit_test(what_was_never_seen_gets_a_wide_answer),
        cmocka_unit_test(losing_every_sign_of_wear_leaves_an_honest_interval),
        cmocka_unit_test(a_wide_law_has_no_heap_of_probability_at_zero),
        cmocka_unit_test(the_steps_of_a_coarse_sensor_are_no_regimes),
        cmocka_unit_test(the_lifelong_mean_still_moves_after_a_million_steps),
        cmocka_unit_test(drifting_sensors_rank_first_and_contributions_add_up),
        cmocka_unit_test(regimes_are_found_despite_holes_glitches_and_a_fault_that_jumps),
    };
    openblas_set_num_threads(1);
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
