#include "core/hme/rbf.h"

#include <math.h>

#include "core/nn/adamw.h"

#define BATCH 64
#define ROUNDS 5000
#define STARTS 4
#define PEAK_RATE 0.06F
#define MOST_PARAMETERS (sizeof((struct rbf *)0)->parameters / sizeof(float))

struct pass {
    float standard[HME_INPUTS];
    float exponent[RBF_BASES];
};

/* bases: [RBF_BASES] */
static void expand(const struct rbf *rbf, const float *inputs, struct pass *pass, float *bases)
{
    for (size_t i = 0; i < rbf->inputs; i++)
        pass->standard[i] = (inputs[i] - rbf->mean[i]) / rbf->scale[i];
    for (size_t b = 0; b < RBF_BASES; b++) {
        const float *centre = rbf->parameters + rbf->centres + b * rbf->inputs;
        float squared = 0;
        for (size_t i = 0; i < rbf->inputs; i++)
            squared += (pass->standard[i] - centre[i]) * (pass->standard[i] - centre[i]);
        pass->exponent[b] = -expf(rbf->parameters[rbf->sharpness + b]) * squared;
        bases[b] = expf(pass->exponent[b]);
    }
}

static void expand_backward(const struct rbf *rbf, const struct pass *pass, const float *bases,
                            const float *d_bases, float *gradient)
{
    for (size_t b = 0; b < RBF_BASES; b++) {
        const size_t centre = rbf->centres + b * rbf->inputs;
        const float d_exponent = d_bases[b] * bases[b];
        const float pull = 2 * d_exponent * expf(rbf->parameters[rbf->sharpness + b]);
        gradient[rbf->sharpness + b] += d_exponent * pass->exponent[b];
        for (size_t i = 0; i < rbf->inputs; i++)
            gradient[centre + i] += pull * (pass->standard[i] - rbf->parameters[centre + i]);
    }
}

/* Returns the batch's squared error. */
static float add_gradient(const struct rbf *rbf, const struct hme_samples *samples,
                          struct random *random, float *gradient)
{
    struct pass passes[BATCH];
    float bases[BATCH][RBF_BASES], d_bases[BATCH][RBF_BASES], targets[BATCH], errors[BATCH];
    for (size_t n = 0; n < BATCH; n++) {
        const float *row = hme_sample(samples, random_below(random, samples->count));
        expand(rbf, row, &passes[n], bases[n]);
        targets[n] = (row[rbf->inputs] - rbf->mean[rbf->inputs]) / rbf->scale[rbf->inputs];
    }
    dense_forward(&rbf->output, rbf->parameters, BATCH, (float *)bases, errors);
    vector_add(errors, targets, -1, BATCH);
    dense_backward(&rbf->output, rbf->parameters, BATCH, (float *)bases, errors, gradient,
                   (float *)d_bases);
    for (size_t n = 0; n < BATCH; n++)
        expand_backward(rbf, &passes[n], bases[n], d_bases[n], gradient);
    return vector_dot(errors, errors, BATCH);
}

/* Trains from a random start, and returns the squared error of the last rounds. */
static float descend(struct rbf *rbf, const struct hme_samples *samples, struct random *random)
{
    dense_initialise(&rbf->output, rbf->parameters, random);
    for (size_t b = 0; b < RBF_BASES; b++) {
        const float *row = hme_sample(samples, random_below(random, samples->count));
        for (size_t i = 0; i < rbf->inputs; i++)
            rbf->parameters[rbf->centres + b * rbf->inputs + i] =
                (row[i] - rbf->mean[i]) / rbf->scale[i];
        rbf->parameters[rbf->sharpness + b] =
            logf(RBF_BASES) / (float)rbf->inputs - logf(2 * (float)rbf->inputs);
    }

    float gradient[MOST_PARAMETERS] = {0}, moments[2 * MOST_PARAMETERS] = {0};
    struct adamw optimiser = {.count = rbf->sharpness + RBF_BASES, .moments = moments};
    float recent = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        recent = 0.998F * recent + add_gradient(rbf, samples, random, gradient);
        if (!adamw_update(&optimiser, PEAK_RATE * one_cycle((double)round / ROUNDS),
                          rbf->parameters, gradient))
            return INFINITY;
    }
    return recent;
}

void rbf_fit(struct rbf *rbf, const struct hme_samples *samples, uint64_t seed)
{
    size_t count = 0;
    struct rbf trial = {.inputs = samples->inputs, .output = dense_layout(RBF_BASES, 1, &count)};
    trial.centres = count;
    trial.sharpness = trial.centres + RBF_BASES * trial.inputs;
    float span[HME_INPUTS + 1], best = INFINITY;
    hme_samples_measure(samples, trial.mean, trial.scale, span);
    struct random random = {seed};
    for (int start = 0; start < STARTS; start++) {
        const float error = descend(&trial, samples, &random);
        if (start == 0 || error < best) {
            best = error;
            *rbf = trial;
        }
    }
}

float rbf_predict(const struct rbf *rbf, const float *inputs)
{
    struct pass pass;
    float bases[RBF_BASES], output;
    expand(rbf, inputs, &pass, bases);
    dense_forward(&rbf->output, rbf->parameters, 1, bases, &output);
    return rbf->mean[rbf->inputs] + rbf->scale[rbf->inputs] * output;
}
