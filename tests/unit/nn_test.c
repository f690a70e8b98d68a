#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "core/nn/adamw.h"
#include "core/nn/lstm.h"
#include "core/nn/mixture.h"
#include "tests/unit/gradient.h"

enum {
    STEPS = 5,
    LANES = 3,
    ROWS = STEPS * LANES,
    INPUTS = 4,
    OUTPUTS = 3,
    ROOM = 2048,
};

/* Each loss is the output's product with `pull`, which therefore is the output's gradient. */
struct bench {
    struct random random;
    size_t count;
    float parameters[ROOM], gradient[ROOM], tape[ROOM], d_tape[ROOM];
    float input[ROWS * INPUTS], d_input[ROWS * INPUTS], pull[ROWS * OUTPUTS];
    struct mlp mlp;
    struct mixture mixture;
    struct lstm lstm;
};

static void set_up(struct bench *bench)
{
    *bench = (struct bench){.random = {7}};
    random_fill(&bench->random, bench->input, ROWS * INPUTS, 1.5F);
    random_fill(&bench->random, bench->pull, ROWS * OUTPUTS, 1);
}

static double mlp_loss(void *context)
{
    struct bench *b = context;
    return vector_dot(mlp_forward(&b->mlp, b->parameters, ROWS, b->input, b->tape), b->pull,
                      ROWS * OUTPUTS);
}

static void mlp_gradient_is_right(void **state)
{
    (void)state;
    for (enum activation last = ACTIVATION_NONE; last <= ACTIVATION_RELU; last++) {
        struct bench b;
        set_up(&b);
        b.mlp = mlp_layout((size_t[]){INPUTS, 6, 5, OUTPUTS}, 3, ACTIVATION_TANH, last, &b.count);
        mlp_initialise(&b.mlp, b.parameters, &b.random);
        b.parameters[b.count - 1] = 2; /* keeps each unit clear of ReLU's corner */
        b.parameters[b.count - 2] = -2;
        b.parameters[b.count - 3] = 1.5F;
        mlp_loss(&b);
        memcpy(mlp_output(&b.mlp, ROWS, b.d_tape), b.pull, sizeof b.pull);
        mlp_backward(&b.mlp, b.parameters, ROWS, b.input, b.tape, b.d_tape, b.gradient, b.d_input);
        assert_gradient(mlp_loss, &b, b.parameters, b.gradient, b.count);
        assert_gradient(mlp_loss, &b, b.input, b.d_input, ROWS * INPUTS);
    }
}

/* Sizes that the blocks of dense.c and mlp.c do not divide. */
enum {
    MANY_ROWS = 321,
    WIDE = 70,
    WIDE_ROOM = 3 * MANY_ROWS * WIDE,
};

static struct wide {
    struct mlp mlp;
    float parameters[WIDE_ROOM], tape[WIDE_ROOM], d_tape[WIDE_ROOM];
    float input[MANY_ROWS][WIDE], pull[MANY_ROWS][WIDE];
} wide;

static double wide_row_loss(void *row)
{
    const size_t at = *(size_t *)row;
    return vector_dot(mlp_forward(&wide.mlp, wide.parameters, 1, wide.input[at], wide.tape),
                      wide.pull[at], WIDE);
}

static void wide_backward(size_t first, size_t rows, float *gradient, float *d_input)
{
    memset(wide.tape, 0xff, rows * wide.mlp.tape_width * sizeof(float)); /* NaN must not last */
    mlp_forward(&wide.mlp, wide.parameters, rows, wide.input[first], wide.tape);
    memcpy(mlp_output(&wide.mlp, rows, wide.d_tape), wide.pull + first, rows * sizeof *wide.pull);
    mlp_backward(&wide.mlp, wide.parameters, rows, wide.input[first], wide.tape, wide.d_tape,
                 gradient, d_input);
}

static void many_wide_rows_are_as_one_at_a_time(void **state)
{
    (void)state;
    static float together[WIDE_ROOM], singly[WIDE_ROOM], d_input[MANY_ROWS][WIDE];
    struct random random = {5};
    size_t count = 0;
    wide.mlp =
        mlp_layout((size_t[]){WIDE, WIDE + 5, WIDE}, 2, ACTIVATION_TANH, ACTIVATION_TANH, &count);
    mlp_initialise(&wide.mlp, wide.parameters, &random);
    for (size_t row = 0; row < MANY_ROWS; row++) {
        random_fill(&random, wide.input[row], WIDE, 1);
        random_fill(&random, wide.pull[row], WIDE, 1);
    }
    wide_backward(0, MANY_ROWS, together, (float *)d_input);
    for (size_t row = 0; row < MANY_ROWS; row += 40)
        assert_gradient(wide_row_loss, &row, wide.input[row], d_input[row], WIDE);
    for (size_t row = 0; row < MANY_ROWS; row++)
        wide_backward(row, 1, singly, NULL);
    for (size_t i = 0; i < count; i++)
        assert_true(fabsf(together[i] - singly[i]) < 1e-4F);
}

static double mixture_loss(void *context)
{
    static const struct usage_constraint constraint = {50, 0.5F, {0.7F, 0.2F, 0.1F}};
    static const float counted[ROWS] = {1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1, 1};
    struct bench *b = context;
    const float *output = mixture_forward(&b->mixture, b->parameters, ROWS, b->input, b->tape);
    return vector_dot(output, b->pull, ROWS * OUTPUTS) +
           mixture_constrain(&b->mixture, &constraint, ROWS, counted, b->tape, b->d_tape);
}

static void constrained_mixture_gradient_is_right(void **state)
{
    (void)state;
    for (size_t experts = 1; experts <= 3; experts += 2) {
        struct bench b;
        set_up(&b);
        b.mixture =
            mixture_layout(experts, (size_t[]){INPUTS, 5, OUTPUTS}, 2, ACTIVATION_TANH, &b.count);
        mixture_initialise(&b.mixture, b.parameters, &b.random);
        mixture_loss(&b);
        memcpy(mixture_output(&b.mixture, ROWS, b.d_tape), b.pull, sizeof b.pull);
        mixture_backward(&b.mixture, b.parameters, ROWS, b.input, b.tape, b.d_tape, b.gradient);
        assert_gradient(mixture_loss, &b, b.parameters, b.gradient, b.count);
    }
}

static const struct window restarting = {STEPS, LANES, (const bool[ROWS]){[1] = true, [8] = true}};

static double lstm_loss(void *context)
{
    struct bench *b = context;
    float carried[2 * LANES * OUTPUTS];
    random_fill(&(struct random){1}, carried, 2 * LANES * OUTPUTS, 1);
    return vector_dot(
        lstm_forward(&b->lstm, b->parameters, &restarting, b->input, carried, b->tape), b->pull,
        ROWS * OUTPUTS);
}

static void lstm_gradient_is_right(void **state)
{
    (void)state;
    struct bench b;
    set_up(&b);
    b.lstm = lstm_layout(INPUTS, OUTPUTS, &b.count);
    lstm_initialise(&b.lstm, b.parameters, &b.random);
    lstm_loss(&b);
    float d_output[ROWS * OUTPUTS];
    memcpy(d_output, b.pull, sizeof d_output);
    lstm_backward(&b.lstm, b.parameters, &restarting, b.input, b.tape, d_output, b.d_tape,
                  b.gradient, b.d_input);
    assert_gradient(lstm_loss, &b, b.parameters, b.gradient, b.count);
    assert_gradient(lstm_loss, &b, b.input, b.d_input, ROWS * INPUTS);
}

static void tanh_is_close_to_libm_and_bounded(void **state)
{
    (void)state;
    for (int i = -20000; i <= 20000; i++) {
        const float x = (float)i / 1000;
        assert_true(fabs(fast_tanh(x) - tanh((double)x)) < 1.2e-6);
        assert_true(fabsf(fast_tanh(x)) <= 1);
    }
    assert_true(fast_tanh(1e38F) > 0.99999F);
}

static void adamw_finds_a_minimum_and_refuses_nan(void **state)
{
    (void)state;
    float moments[4] = {0}, at[2] = {5, -5}, gradient[2];
    struct adamw optimiser = {.count = 2, .moments = moments, .most_norm = 1};
    for (int i = 0; i < 1000; i++) {
        gradient[0] = at[0] - 1;
        gradient[1] = 10 * (at[1] - 2);
        assert_true(adamw_update(&optimiser, 0.1F * one_cycle(i / 1000.0), at, gradient));
    }
    gradient[0] = NAN;
    assert_false(adamw_update(&optimiser, 0.1F, at, gradient));
    assert_true(fabsf(at[0] - 1) < 0.01F && fabsf(at[1] - 2) < 0.01F);
}

static void noise_has_unit_variance_and_no_memory(void **state)
{
    (void)state;
    static float noise[20000];
    random_noise(&(struct random){3}, noise, 20000);
    assert_true(fabsf(vector_dot(noise, noise, 20000) / 20000 - 1) < 0.03F);
    assert_true(fabsf(vector_dot(noise, noise + 1, 19999) / 20000) < 0.03F);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mlp_gradient_is_right),
        cmocka_unit_test(many_wide_rows_are_as_one_at_a_time),
        cmocka_unit_test(constrained_mixture_gradient_is_right),
        cmocka_unit_test(lstm_gradient_is_right),
        cmocka_unit_test(tanh_is_close_to_libm_and_bounded),
        cmocka_unit_test(adamw_finds_a_minimum_and_refuses_nan),
        cmocka_unit_test(noise_has_unit_variance_and_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
