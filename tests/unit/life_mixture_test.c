#include <glib.h>
#include <math.h>

#include "core/hme/fit.h"
#include "core/hme/life_mixture.h"
#include "core/rul/distribution.h"
#include "tests/unit/check.h"

/* One law over the age, with the LSTM after it. */
static struct life_mixture one_law(float spread, float cap)
{
    static struct hme_shape stated = {.inputs = 1, .experts = 1, .gate.hidden = 4};
    stated.expert[0].known = true;
    struct life_mixture mixture = {.spread = {spread}, .cap = cap};
    const struct hme_shape shape = life_mixture_shape(&stated, false, &mixture.lstm);
    mixture.hme = hme_new(&shape);
    life_mixture_temper(&mixture, 3);
    return mixture;
}

static const float no_limits[] = {-INFINITY, INFINITY};

static struct prediction predict(const struct life_mixture *mixture, float age, float law,
                                 const struct prediction *lstm)
{
    const struct life_step step = {{&age, &law, no_limits, NULL}, age, lstm};
    struct prediction prediction;
    struct hme_answer answer;
    life_mixture_predict(mixture, &step, &prediction, &answer);
    return prediction;
}

static struct prediction lstm_says(float rul, float factor)
{
    return (struct prediction){.rul = rul,
                               .lower = rul / factor,
                               .upper = rul * factor,
                               .knots = {rul / factor, rul, rul * factor, 1}};
}

static void a_laws_interval_holds_nine_in_ten_of_its_survivors(G_GNUC_UNUSED void **state)
{
    struct life_mixture mixture = one_law(0.3F, INFINITY);
    struct random random = {1};
    for (int age = 10; age < 90; age += 25) {
        const struct prediction said = predict(&mixture, (float)age, (float)(100 - age), NULL);
        assert_true(said.knowledge_only && said.rul == (float)(100 - age));
        double survivors = 0, held = 0, soon = 0;
        for (int i = 0; i < 20000; i++) {
            const double left = 100 * exp(0.3 * random_normal(&random)) - age;
            survivors += left > 0;
            held += left >= said.lower && left <= said.upper;
            soon += left > 0 && left <= said.rul;
        }
        assert_true(fabs(held / survivors - 0.9) < 0.02);
        assert_true(fabs(soon / survivors - distribution_cdf(said.knots, said.rul)) < 0.03);
    }
    hme_free(mixture.hme);
}

static void a_law_counts_only_while_the_lstm_is_unsure(G_GNUC_UNUSED void **state)
{
    struct life_mixture mixture = one_law(0.2F, INFINITY);
    const struct prediction failing = lstm_says(5, 2), unsure = lstm_says(200, 3);
    assert_true(predict(&mixture, 50, 100, &failing).rul < 6);
    assert_true(predict(&mixture, 50, 100, &unsure).knowledge_share > 0.5);
    const struct prediction alone = predict(&mixture, NAN, NAN, &unsure);
    assert_true(alone.rul == 200 && alone.lower == unsure.lower && alone.knowledge_share == 0);
    hme_free(mixture.hme);
}

static void the_gate_learns_whom_to_believe(G_GNUC_UNUSED void **state)
{
    for (int law_is_right = 0; law_is_right < 2; law_is_right++) {
        struct life_mixture mixture = one_law(0.1F, INFINITY);
        struct hme_samples samples = {.inputs = 2, .experts = 2};
        samples.rows = g_new(float, 100 * hme_sample_width(&samples));
        for (int age = 0; age < 100; age++) {
            const float rul = (float)(100 - age), off = 1.5F * rul;
            const struct prediction lstm = lstm_says(law_is_right ? off : rul, 1.5F);
            const struct life_step step = {
                {&(float){(float)age}, law_is_right ? &rul : &off, no_limits, NULL},
                (float)age,
                &lstm};
            life_mixture_sample(&mixture, &step, rul, &samples);
        }
        struct hme_fit_report report;
        assert_int_equal(hme_fit(mixture.hme, &samples, &(struct hme_fit_options){0}, &report),
                         HME_FITTED);
        life_mixture_temper(&mixture, 30);
        const struct prediction lstm = lstm_says(law_is_right ? 75 : 50, 1.5F);
        assert_true(fabsf(predict(&mixture, 50, law_is_right ? 50 : 75, &lstm).rul - 50) < 4);
        hme_free(mixture.hme);
        g_free(samples.rows);
    }
}

static float any_size(struct random *random)
{
    return random_below(random, 8) ? (float)pow(10, 14 * random_uniform(random) - 4) : 0;
}

static void predictions_are_in_order_at_any_scale(G_GNUC_UNUSED void **state)
{
    struct random random = {2};
    for (int trial = 0; trial < 5000; trial++) {
        const float cap = trial % 3 ? INFINITY : 1 + any_size(&random);
        struct life_mixture mixture =
            one_law(trial % 5 ? 2 * (float)random_uniform(&random) + 0.001F : 0.001F, cap);
        const float age = trial % 7 ? any_size(&random) : NAN;
        const float law = any_size(&random) - any_size(&random);
        const struct prediction lstm = lstm_says(fminf(any_size(&random), cap), 2);
        const struct prediction said = predict(&mixture, age, law, trial % 2 ? &lstm : NULL);
        assert_true(0 <= said.lower && said.lower <= said.rul && said.rul <= cap);
        assert_true(isnan(said.upper) ? isfinite(cap) : said.rul <= said.upper && said.upper < cap);
        const double sooner = distribution_cdf(said.knots, said.rul / 2);
        const double later = distribution_cdf(said.knots, said.rul + 1);
        assert_true(0 <= sooner && sooner <= later && later <= 1);
        hme_free(mixture.hme);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_laws_interval_holds_nine_in_ten_of_its_survivors),
        cmocka_unit_test(a_law_counts_only_while_the_lstm_is_unsure),
        cmocka_unit_test(the_gate_learns_whom_to_believe),
        cmocka_unit_test(predictions_are_in_order_at_any_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
