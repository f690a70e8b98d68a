#include "core/hme/em.h"

#include <math.h>

#define FREEDOM 4.0F

/* One network's way through a batch. */
struct pass {
    const struct mlp *network; /* NULL for knowledge */
    float *input, *tape, *d_tape;
    const float *output;
    float *d_output;
};

static size_t pass_floats(const struct mlp *network)
{
    return EM_BATCH * (network->inputs + 2 * network->tape_width);
}

size_t em_scratch_floats(const struct hme *hme)
{
    size_t floats = pass_floats(&hme->gate);
    for (size_t j = 0; j < hme->shape.experts; j++)
        floats += pass_floats(&hme->networks[j]);
    return floats;
}

static struct pass forward(const struct hme *hme, const struct mlp *network,
                           const struct hme_network_shape *shape, const float *rows, size_t count,
                           float **scratch)
{
    struct pass pass = {.network = network, .input = *scratch};
    pass.tape = pass.input + EM_BATCH * network->inputs;
    pass.d_tape = pass.tape + EM_BATCH * network->tape_width;
    *scratch += pass_floats(network);
    hme_gather(shape, count, em_row_width(&hme->shape), rows, pass.input);
    pass.output = mlp_forward(network, hme->weights, count, pass.input, pass.tape);
    pass.d_output = mlp_output(network, count, pass.d_tape);
    return pass;
}

static void backward(const struct hme *hme, const struct pass *pass, size_t count, float *gradient)
{
    if (pass->network)
        mlp_backward(pass->network, hme->weights, count, pass->input, pass->tape, pass->d_tape,
                     gradient, NULL);
}

void em_round(const struct hme *hme, const float *variance, const float *rows, size_t count,
              float *scratch, struct em_sums *sums, float *gradient)
{
    const struct hme_shape *shape = &hme->shape;
    const size_t experts = shape->experts;
    const struct pass gate = forward(hme, &hme->gate, &shape->gate, rows, count, &scratch);
    struct pass passes[HME_EXPERTS] = {0};
    float precision[HME_EXPERTS], log_peak[HME_EXPERTS];
    for (size_t j = 0; j < experts; j++) {
        if (shape->expert[j].learned)
            passes[j] =
                forward(hme, &hme->networks[j], &shape->expert[j].network, rows, count, &scratch);
        precision[j] = 1 / variance[j];
        log_peak[j] = -0.5F * logf(variance[j]);
    }

    const float each = 1 / (float)count;
    for (size_t n = 0; n < count; n++) {
        const float *target = rows + n * em_row_width(shape) + shape->inputs;
        const float *known = target + 1, *limits = known + experts, *log_validity = limits + 2;
        float logit[HME_EXPERTS], value[HME_EXPERTS], error[HME_EXPERTS], pull[HME_EXPERTS];
        float prior[HME_EXPERTS] = {0}, posterior[HME_EXPERTS] = {0};
        for (size_t j = 0; j < experts; j++) {
            logit[j] = hme_gate_logit(shape, gate.output[n * experts + j]);
            /* An expert is judged by what would be served, and that keeps to the limits. */
            value[j] = known[j] + (passes[j].network ? passes[j].output[n] : 0);
            error[j] = clamp(value[j], limits[0], limits[1]) - *target;
            prior[j] = logit[j] + (shape->as_printed ? 0 : log_validity[j]);
            const float distance = 1 + precision[j] * error[j] * error[j] / FREEDOM;
            pull[j] = (FREEDOM + 1) / (FREEDOM * distance);
            posterior[j] =
                logit[j] + log_validity[j] + log_peak[j] - (FREEDOM + 1) / 2 * logf(distance);
        }
        sums->log_likelihood += hme_normalise(posterior, experts) - hme_normalise(prior, experts);
        for (size_t j = 0; j < experts; j++) {
            sums->posterior[j] += posterior[j];
            sums->squared_error[j] += posterior[j] * error[j] * error[j];
            sums->tempered_error[j] += posterior[j] * pull[j] * error[j] * error[j];
            const float reached = shape->as_printed ? 0 : logit[j] / HME_GATE_REACH;
            gate.d_output[n * experts + j] =
                each * (prior[j] - posterior[j]) * (1 - reached * reached);
            /* Beyond a limit it is drawn back by a target within, but never pushed further out. */
            const bool outwards = error[j] < 0 ? value[j] > limits[1] : value[j] < limits[0];
            if (passes[j].network)
                passes[j].d_output[n] =
                    outwards ? 0 : each * posterior[j] * pull[j] * precision[j] * error[j];
        }
    }

    if (!gradient)
        return;
    backward(hme, &gate, count, gradient);
    for (size_t j = 0; j < experts; j++)
        backward(hme, &passes[j], count, gradient);
}
