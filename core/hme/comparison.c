#include "core/hme/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "core/hme/rbf.h"

struct contenders {
    struct hme *mixtures[CONTENDERS]; /* NULL for the RBF network */
    struct rbf rbf;
};

/* A mixture of learned experts alone is the conventional one; with one expert it is an MLP. */
static struct hme *conventional(size_t inputs, size_t experts, size_t hidden)
{
    struct hme_shape shape = {.inputs = inputs,
                              .experts = experts,
                              .gate = hme_network_over(inputs, 4),
                              .as_printed = true,
                              .data_only = true};
    for (size_t j = 0; j < experts; j++)
        shape.expert[j] =
            (struct hme_expert){.learned = true, .network = hme_network_over(inputs, hidden)};
    return hme_new(&shape);
}

static float predict(const struct contenders *all, enum hme_contender which,
                     const struct hme_case *input)
{
    if (which == CONTENDER_RBF)
        return rbf_predict(&all->rbf, input->inputs);
    struct hme_answer answer;
    hme_predict(all->mixtures[which], input, &answer);
    return answer.unclamped;
}

static struct hme_scores score(const struct contenders *all, const struct hme_samples *samples)
{
    struct hme_scores scores = {0};
    for (size_t row = 0; row < samples->count; row++) {
        const struct hme_case input = hme_sample_case(samples, row);
        const float target = hme_sample_target(samples, row);
        const float own = predict(all, CONTENDER_HME, &input);
        if (isnan(hme_clamp(own, input.limits)))
            continue;
        scores.scored++;
        for (enum hme_contender which = 0; which < CONTENDERS; which++) {
            const float value = which == CONTENDER_HME ? own : predict(all, which, &input);
            const float served = hme_clamp(value, input.limits);
            scores.of[which].error += fabsf(served - target);
            scores.of[which].unclamped_error += fabsf(value - target);
            scores.of[which].violations += served != value;
        }
    }
    scores.declined = samples->count - scores.scored;
    for (enum hme_contender which = 0; which < CONTENDERS; which++) {
        scores.of[which].error /= (double)scores.scored;
        scores.of[which].unclamped_error /= (double)scores.scored;
    }
    return scores;
}

enum hme_fit_result hme_compare(const struct hme_shape *shape, const struct hme_samples *training,
                                const struct hme_samples *testing, uint64_t seed,
                                struct hme_scores *on_training, struct hme_scores *on_testing)
{
    struct contenders all = {.mixtures = {
                                 [CONTENDER_HME] = hme_new(shape),
                                 [CONTENDER_ME] = conventional(shape->inputs, 4, 4),
                                 [CONTENDER_MLP] = conventional(shape->inputs, 1, 8),
                             }};
    const struct hme_fit_options options = {.seed = seed};
    struct hme_fit_report report;
    enum hme_fit_result result = HME_FITTED;
    for (enum hme_contender which = 0; which < CONTENDERS && result == HME_FITTED; which++) {
        if (which == CONTENDER_RBF)
            rbf_fit(&all.rbf, training, seed);
        else if (all.mixtures[which])
            result = hme_fit(all.mixtures[which], training, &options, &report);
        else
            result = HME_NO_MEMORY;
    }
    if (result == HME_FITTED) {
        *on_training = score(&all, training);
        *on_testing = score(&all, testing);
    }
    for (enum hme_contender which = 0; which < CONTENDERS; which++)
        hme_free(all.mixtures[which]);
    return result;
}
