#include "core/hme/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/hme/em.h"
#include "core/hme/support.h"
#include "core/nn/adamw.h"

#define PASSES 30
#define FEWEST_ROUNDS 2000
#define MOST_ROUNDS 20000
#define STARTS 6
#define PEAK_RATE 0.16F /* for one hidden unit; wider networks need less */
#define VARIANCE_MEMORY 0.98F
#define LEAST_VARIANCE 1e-6F
#define JUDGING_ROWS 50000

struct fit {
    struct hme *hme;
    const struct hme_fit_options *options;
    struct random random;
    size_t count;
    float *rows; /* [count, em_row_width], shuffled */
    float *scratch, *gradient, *moments, *best_weights;
    float variance[HME_EXPERTS];
};

/* False if no expert is valid for the row. */
static bool prepare_row(const struct hme *hme, const struct hme_samples *samples, size_t index,
                        float *row)
{
    const size_t target = hme->shape.inputs, experts = hme->shape.experts;
    const struct hme_case input = hme_sample_case(samples, index);
    float *known = row + target + 1, *limits = known + experts, *log_validity = limits + 2;
    for (size_t i = 0; i <= target; i++)
        row[i] = hme_standardise(hme, i, hme_sample(samples, index)[i]);
    const bool limited = !hme->shape.data_only && input.limits[0] <= input.limits[1];
    limits[0] = limited ? hme_standardise(hme, target, input.limits[0]) : -INFINITY;
    limits[1] = limited ? hme_standardise(hme, target, input.limits[1]) : INFINITY;
    hme_log_validities(hme, &input, log_validity);
    float validity = 0;
    for (size_t j = 0; j < experts; j++) {
        validity += expf(log_validity[j]);
        const bool has_value = hme->shape.expert[j].known && isfinite(input.known[j]);
        known[j] = has_value ? hme_standardise(hme, target, input.known[j]) : 0;
    }
    return validity >= HME_LEAST_VALIDITY;
}

static bool prepare_rows(struct fit *fit, const struct hme_samples *samples)
{
    size_t *order = calloc(samples->count, sizeof *order);
    if (!order)
        return false;
    random_order(&fit->random, order, samples->count);
    const size_t width = em_row_width(&fit->hme->shape);
    for (size_t n = 0; n < samples->count; n++)
        if (hme_sample_is_complete(samples, order[n]) &&
            prepare_row(fit->hme, samples, order[n], fit->rows + fit->count * width))
            fit->count++;
    free(order);
    return true;
}

static struct em_sums judge(const struct fit *fit, size_t count)
{
    struct em_sums sums = {0};
    for (size_t first = 0; first < count; first += EM_BATCH)
        em_round(fit->hme, fit->variance, fit->rows + first * em_row_width(&fit->hme->shape),
                 count - first < EM_BATCH ? count - first : EM_BATCH, fit->scratch, &sums, NULL);
    return sums;
}

static void start_afresh(struct fit *fit)
{
    struct hme *hme = fit->hme;
    mlp_initialise(&hme->gate, hme->weights, &fit->random);
    for (size_t j = 0; j < hme->shape.experts; j++) {
        if (hme->shape.expert[j].learned)
            mlp_initialise(&hme->networks[j], hme->weights, &fit->random);
        fit->variance[j] = 1;
    }
}

static size_t widest_layer(const struct hme_shape *shape)
{
    size_t widest = shape->gate.hidden;
    for (size_t j = 0; j < shape->experts; j++)
        if (shape->expert[j].network.hidden > widest)
            widest = shape->expert[j].network.hidden;
    return widest;
}

/* False if cancelled. */
static bool iterate(struct fit *fit, size_t rounds)
{
    struct hme *hme = fit->hme;
    const size_t batch = fit->count < EM_BATCH ? fit->count : EM_BATCH;
    memset(fit->moments, 0, 2 * hme->weight_count * sizeof(float));
    struct adamw optimiser = {.count = hme->weight_count, .moments = fit->moments};
    const float rate = PEAK_RATE / sqrtf((float)widest_layer(&hme->shape));
    /* The recent rounds' posterior mass for each expert, which its variance is an average over. */
    float mass[HME_EXPERTS] = {0};
    for (size_t round = 0; round < rounds; round++) {
        if (round % 64 == 0 && fit->options->cancelled &&
            fit->options->cancelled(fit->options->context))
            return false;
        const size_t first = random_below(&fit->random, fit->count - batch + 1);
        struct em_sums sums = {0};
        em_round(hme, fit->variance, fit->rows + first * em_row_width(&hme->shape), batch,
                 fit->scratch, &sums, fit->gradient);
        if (!adamw_update(&optimiser, rate * one_cycle((double)round / (double)rounds),
                          hme->weights, fit->gradient))
            memset(fit->gradient, 0, hme->weight_count * sizeof(float));
        for (size_t j = 0; j < hme->shape.experts; j++) {
            const float kept = at_least(VARIANCE_MEMORY * mass[j], 1);
            mass[j] = kept + (float)sums.posterior[j];
            fit->variance[j] =
                at_least((kept * fit->variance[j] + (float)sums.tempered_error[j]) / mass[j],
                         LEAST_VARIANCE);
        }
    }
    return true;
}

/* EM finds a local optimum, so a few short starts compete and the likeliest goes on. */
static bool train(struct fit *fit)
{
    struct hme *hme = fit->hme;
    const size_t rounds =
        (size_t)clamp((float)fit->count * PASSES / EM_BATCH, FEWEST_ROUNDS, MOST_ROUNDS);
    const size_t size = hme->weight_count * sizeof(float);
    double best = -INFINITY;
    float best_variance[HME_EXPERTS];
    for (size_t start = 0; start < STARTS; start++) {
        start_afresh(fit);
        if (!iterate(fit, rounds / 8))
            return false;
        const double score =
            judge(fit, fit->count < JUDGING_ROWS ? fit->count : JUDGING_ROWS).log_likelihood;
        if (start == 0 || score > best) {
            best = score;
            memcpy(fit->best_weights, hme->weights, size);
            memcpy(best_variance, fit->variance, sizeof best_variance);
        }
    }
    memcpy(hme->weights, fit->best_weights, size);
    memcpy(fit->variance, best_variance, sizeof best_variance);
    return iterate(fit, rounds);
}

/* Ends with exact variances, and finds where the data lies. That uses up the rows. */
static bool conclude(struct fit *fit)
{
    struct hme *hme = fit->hme;
    const size_t inputs = hme->shape.inputs;
    const struct em_sums sums = judge(fit, fit->count);
    for (size_t j = 0; j < hme->shape.experts; j++) {
        const double variance =
            sums.posterior[j] >= 1 ? sums.squared_error[j] / sums.posterior[j] : 0;
        hme->deviation[j] = (float)fmin(sqrt(variance) * hme->scale[inputs], 1e38);
        hme->share[j] = (float)(sums.posterior[j] / (double)fit->count);
    }
    for (size_t n = 0; n < fit->count; n++)
        memmove(fit->rows + n * inputs, fit->rows + n * em_row_width(&hme->shape),
                inputs * sizeof(float));
    return support_fit(fit->rows, fit->count, inputs, hme->boxes);
}

static enum hme_fit_result run(struct fit *fit, const struct hme_samples *samples,
                               struct hme_fit_report *report)
{
    struct hme *hme = fit->hme;
    const size_t complete = hme_samples_measure(samples, hme->mean, hme->scale, hme->span);
    *report = (struct hme_fit_report){.used = complete, .incomplete = samples->count - complete};
    if (complete < HME_LEAST_ROWS)
        return HME_TOO_FEW_ROWS;
    fit->rows = calloc(complete, em_row_width(&hme->shape) * sizeof(float));
    fit->scratch = calloc(em_scratch_floats(hme) + 4 * hme->weight_count, sizeof(float));
    if (!fit->rows || !fit->scratch || !prepare_rows(fit, samples))
        return HME_NO_MEMORY;
    fit->gradient = fit->scratch + em_scratch_floats(hme);
    fit->best_weights = fit->gradient + hme->weight_count;
    fit->moments = fit->best_weights + hme->weight_count;
    report->used = fit->count;
    report->uncovered = complete - fit->count;
    if (fit->count < HME_LEAST_ROWS)
        return HME_TOO_FEW_ROWS;
    if (!train(fit))
        return HME_CANCELLED;
    return conclude(fit) ? HME_FITTED : HME_NO_MEMORY;
}

enum hme_fit_result hme_fit(struct hme *hme, const struct hme_samples *samples,
                            const struct hme_fit_options *options, struct hme_fit_report *report)
{
    struct fit fit = {.hme = hme, .options = options, .random = {options->seed}};
    const unsigned mode = denormals_flush();
    const enum hme_fit_result result = run(&fit, samples, report);
    denormals_restore(mode);
    free(fit.rows);
    free(fit.scratch);
    if (result != HME_FITTED)
        memset(hme->parameters, 0, hme->floats * sizeof(float));
    return result;
}
