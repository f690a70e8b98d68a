#include <math.h>
#include <string.h>

#include <glib.h>

#include "core/hme/em.h"
#include "core/hme/fit.h"
#include "core/hme/lookup.h"
#include "core/hme/rbf.h"
#include "core/hme/support.h"
#include "tests/unit/check.h"
#include "tests/unit/gradient.h"

/* Unlike cmocka's assert_float_equal, this fails on NaN. */
#define assert_near(value, expected, tolerance)                                                    \
    assert_true(fabs((double)(value) - (expected)) <= (tolerance))

static const float no_limits[] = {-INFINITY, INFINITY};

static void validity_is_the_papers_difference_of_sigmoids(G_GNUC_UNUSED void **state)
{
    struct random random = {1};
    for (int trial = 0; trial < 1000; trial++) {
        const struct validity_range range = {.lower = (float)random_normal(&random) - 5,
                                             .upper = (float)random_uniform(&random)};
        const double slope = 0.1 + 8 * random_uniform(&random), x = 4 * random_normal(&random);
        const double printed =
            1 / (1 + exp(slope * (x - range.upper))) - 1 / (1 + exp(slope * (x - range.lower)));
        assert_near(expf(validity_log(&range, (float)slope, (float)x)), printed, 1e-5);
    }
    const struct validity_range open = {.lower = 10, .upper = INFINITY};
    assert_near(validity_log(&open, 2, 1e30F), 0, 0);
    assert_near(validity_log(&open, 2, -90), -200, 1e-3);
    assert_true(validity_log(&open, 2, NAN) == -INFINITY);
}

static void the_default_slope_scales_with_the_range(G_GNUC_UNUSED void **state)
{
    assert_near(validity_slope(&(struct validity_range){0, 0, 0.01F, 0}, 5), 20000, 1);
    assert_near(validity_slope(&(struct validity_range){0, 0, INFINITY, 0}, 400), 0.5, 0);
    assert_near(validity_slope(&(struct validity_range){0, -INFINITY, 50, 0}, 0), 4, 0);
    assert_near(validity_slope(&(struct validity_range){0, 0, INFINITY, 0}, 0), 200, 0);
    assert_near(validity_slope(&(struct validity_range){0, 0, 1, 8}, 0), 8, 0);
}

static void tables_interpolate_and_hold_their_edges(G_GNUC_UNUSED void **state)
{
    double rows[] = {0, 1, 4}, columns[] = {10, 20}, values[] = {10, 20, 20, 40, 50, 100};
    const struct lookup map = {{1, 3, rows}, {0, 2, columns}, values}; /* (row + 1) * column */
    assert_near(lookup_value(&map, (double[]){12, 2.5}), 42, 1e-5);
    assert_near(lookup_value(&map, (double[]){99, -1}), 20, 0);
    assert_true(isnan(lookup_value(&map, (double[]){NAN, 1})));
    const struct lookup curve = {.rows = {0, 3, rows}, .values = values};
    assert_near(lookup_value(&curve, (double[]){0.25}), 12.5, 0);
    assert_near(lookup_value(&curve, (double[]){4}), 20, 0);
}

static void support_holds_the_data_and_not_the_gaps(G_GNUC_UNUSED void **state)
{
    struct random random = {2};
    enum {
        POINTS = 2000
    };
    float ring[POINTS * 2], boxes[SUPPORT_BOXES * 4];
    for (size_t n = 0; n < POINTS; n++) {
        const float angle = 7 * (float)random_uniform(&random);
        ring[2 * n] = 2 * cosf(angle);
        ring[2 * n + 1] = 2 * sinf(angle);
    }
    assert_true(support_fit(ring, POINTS, 2, boxes));
    for (size_t n = 0; n < POINTS; n++)
        assert_near(support_at(boxes, 2, ring + 2 * n), 1, 0);
    assert_true(support_at(boxes, 2, (float[]){0, 0}) < 0.001);
    assert_true(support_at(boxes, 2, (float[]){2.2F, 2.2F}) < 0.1);
}

/* Over one input: the law 2x on [0, 10], the law 30 - x on [20, 100], and a learned expert. */
static struct hme *two_laws(bool as_printed)
{
    static struct hme_shape shape = {.inputs = 1, .experts = 3};
    shape.gate = hme_network_over(1, 4);
    shape.as_printed = as_printed;
    shape.expert[0] = (struct hme_expert){.known = true, .ranges = 1, .range = {{0, 0, 10, 0}}};
    shape.expert[1] = (struct hme_expert){.known = true, .ranges = 1, .range = {{0, 20, 100, 0}}};
    shape.expert[2] = (struct hme_expert){.learned = true, .network = shape.gate};
    return hme_new(&shape);
}

static struct hme_answer ask(const struct hme *hme, float x)
{
    struct hme_answer answer;
    hme_predict(hme, &(struct hme_case){&x, (float[]){2 * x, 30 - x, NAN}, no_limits, NULL},
                &answer);
    return answer;
}

enum {
    BATCH_ROWS = 16
};

struct batch {
    struct hme *hme;
    float rows[BATCH_ROWS * 10];
    float *gradient;
};

static double negative_log_likelihood(void *context)
{
    const struct batch *batch = context;
    g_autofree float *scratch = g_new(float, em_scratch_floats(batch->hme));
    struct em_sums sums = {0};
    em_round(batch->hme, (float[]){0.5F, 1, 2}, batch->rows, BATCH_ROWS, scratch, &sums,
             batch->gradient);
    return -sums.log_likelihood / BATCH_ROWS;
}

/* At the point of the E-step, the M-steps' gradients are those of the likelihood. */
static void the_m_steps_climb_the_likelihood(G_GNUC_UNUSED void **state)
{
    for (int as_printed = 0; as_printed < 2; as_printed++) {
        struct hme *hme = two_laws(as_printed);
        g_autofree float *gradient = g_new0(float, hme->weight_count);
        struct batch batch = {.hme = hme, .gradient = gradient};
        struct random random = {3};
        random_fill(&random, batch.rows, G_N_ELEMENTS(batch.rows), 2);
        for (size_t n = 0; n < BATCH_ROWS; n++)
            memcpy(batch.rows + n * 10 + 5, no_limits, sizeof no_limits);
        random_fill(&random, hme->weights, hme->weight_count, 1.5F);
        negative_log_likelihood(&batch);
        batch.gradient = NULL;
        assert_gradient(negative_log_likelihood, &batch, hme->weights, gradient, hme->weight_count);
        hme_free(hme);
    }
}

static float truth(float x)
{
    return x < 10 ? 2 * x : x < 20 ? 0.1F * (x - 15) * (x - 15) : 30 - x;
}

/* x lies in [0, 30], and the first law's noise is a fifth of the second's. */
static struct hme_samples draw(size_t count)
{
    struct hme_samples samples = {1, 3, count, g_new(float, count * 7)};
    struct random random = {4};
    for (size_t n = 0; n < count; n++) {
        const float x = 30 * (float)random_uniform(&random);
        const float y = truth(x) + (x < 20 ? 0.1F : 0.5F) * (float)random_normal(&random);
        memcpy(hme_sample(&samples, n), (float[]){x, y, 2 * x, 30 - x, NAN, -INFINITY, INFINITY},
               7 * sizeof(float));
    }
    return samples;
}

static void a_fit_recovers_the_modes_and_follows_validity_beyond_them(G_GNUC_UNUSED void **state)
{
    struct hme_samples samples = draw(2000);
    hme_sample(&samples, 7)[1] = NAN;
    struct hme *hme = two_laws(false);
    struct hme_fit_report report;
    assert_int_equal(hme_fit(hme, &samples, &(struct hme_fit_options){0}, &report), HME_FITTED);
    assert_int_equal(report.used, 1999);
    assert_int_equal(report.incomplete, 1);
    assert_near(hme->deviation[0], 0.1, 0.02);
    assert_near(hme->deviation[1], 0.5, 0.1);
    const float inside[] = {5, 25, 15};
    for (size_t j = 0; j < 3; j++) {
        const struct hme_answer answer = ask(hme, inside[j]);
        assert_near(answer.value, truth(inside[j]), 0.15);
        assert_true(answer.weights[j] > 0.95 && answer.confidence > 0.99);
    }
    const struct hme_answer known = ask(hme, 80), unknown = ask(hme, 200);
    assert_near(known.value, -50, 0.01);
    assert_true(known.confidence > 0.99 && unknown.confidence < 0.01);
    assert_true(unknown.weights[2] > 0.999);

    /* Whatever the gate has learned, an expert is silent a tenth of its range beyond it. */
    struct random random = {5};
    for (int trial = 0; trial < 2000; trial++) {
        random_fill(&random, hme->weights, hme->weight_count, 30);
        const float x = 150 * (float)random_uniform(&random) - 20;
        const struct hme_answer answer = ask(hme, x);
        assert_near(answer.weights[0] + answer.weights[1] + answer.weights[2], 1, 1e-5);
        assert_true(answer.weights[0] < 0.001 || (x > -1 && x < 11));
        assert_true(answer.weights[1] < 0.001 || (x > 12 && x < 108));
    }
    hme_free(hme);
    g_free(samples.rows);
}

static void glitches_do_not_set_the_scale(G_GNUC_UNUSED void **state)
{
    struct hme_samples samples = draw(2000);
    for (size_t n = 0; n < 10; n++)
        hme_sample(&samples, n)[0] = hme_sample(&samples, 10 + n)[1] = n ? -9999 : 3e38F;
    struct hme *hme = two_laws(false);
    struct hme_fit_report report;
    assert_int_equal(hme_fit(hme, &samples, &(struct hme_fit_options){0}, &report), HME_FITTED);
    for (int x = 12; x < 19; x++)
        assert_near(ask(hme, (float)x).value, truth((float)x), 0.2);
    hme_free(hme);
    g_free(samples.rows);
}

static void without_data_only_valid_knowledge_answers(G_GNUC_UNUSED void **state)
{
    struct hme *hme = two_laws(false);
    assert_near(ask(hme, 5).value, 10, 1e-5);
    assert_true(isnan(ask(hme, 15).value) && ask(hme, 15).confidence == 0);
    assert_true(isnan(ask(hme, NAN).value));
    struct hme_answer answer;
    struct hme_case input = {(float[]){5}, (float[]){10, 25, NAN}, (float[]){0, 7}, NULL};
    hme_predict(hme, &input, &answer);
    assert_true(answer.value == 7 && answer.unclamped == 10);
    input.limits = (float[]){NAN, 7};
    hme_predict(hme, &input, &answer);
    assert_true(isnan(answer.value));
    hme_free(hme);
}

static bool always(G_GNUC_UNUSED void *context)
{
    return true;
}

static void a_fit_that_does_not_end_leaves_no_data_behind(G_GNUC_UNUSED void **state)
{
    struct hme_samples samples = draw(100);
    struct hme *hme = two_laws(false);
    const struct hme_fit_options options = {.cancelled = always};
    struct hme_fit_report report;
    assert_int_equal(hme_fit(hme, &samples, &options, &report), HME_CANCELLED);
    assert_false(hme_has_data(hme));
    samples.count = HME_LEAST_ROWS - 1;
    assert_int_equal(hme_fit(hme, &samples, &options, &report), HME_TOO_FEW_ROWS);
    assert_false(hme_has_data(hme));
    hme_free(hme);
    g_free(samples.rows);
}

static void the_rbf_network_learns_a_smooth_curve(G_GNUC_UNUSED void **state)
{
    struct hme_samples samples = draw(500);
    for (size_t n = 0; n < samples.count; n++)
        hme_sample(&samples, n)[1] = sinf(hme_sample(&samples, n)[0] / 3);
    struct rbf rbf;
    rbf_fit(&rbf, &samples, 1);
    for (int x = 1; x < 30; x++)
        assert_near(rbf_predict(&rbf, &(float){(float)x}), sinf((float)x / 3), 0.05);
    g_free(samples.rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(validity_is_the_papers_difference_of_sigmoids),
        cmocka_unit_test(the_default_slope_scales_with_the_range),
        cmocka_unit_test(tables_interpolate_and_hold_their_edges),
        cmocka_unit_test(support_holds_the_data_and_not_the_gaps),
        cmocka_unit_test(the_m_steps_climb_the_likelihood),
        cmocka_unit_test(a_fit_recovers_the_modes_and_follows_validity_beyond_them),
        cmocka_unit_test(glitches_do_not_set_the_scale),
        cmocka_unit_test(without_data_only_valid_knowledge_answers),
        cmocka_unit_test(a_fit_that_does_not_end_leaves_no_data_behind),
        cmocka_unit_test(the_rbf_network_learns_a_smooth_curve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
