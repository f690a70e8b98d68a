#include "core/hme/hme.h"

#include <math.h>
#include <stdlib.h>

#include "core/hme/support.h"

static struct mlp place_network(struct hme *hme, const struct hme_network_shape *shape,
                                size_t outputs)
{
    const size_t widths[] = {shape->inputs, shape->hidden, outputs};
    return mlp_layout(widths, 2, ACTIVATION_TANH, ACTIVATION_NONE, &hme->weight_count);
}

struct hme *hme_new(const struct hme_shape *shape)
{
    struct hme *hme = calloc(1, sizeof *hme);
    if (!hme)
        return NULL;
    hme->shape = *shape;
    const size_t inputs = shape->inputs, experts = shape->experts;
    hme->gate = place_network(hme, &shape->gate, experts);
    for (size_t j = 0; j < experts; j++)
        if (shape->expert[j].learned)
            hme->networks[j] = place_network(hme, &shape->expert[j].network, 1);
    hme->floats =
        hme->weight_count + 3 * (inputs + 1) + 2 * experts + 1 + inputs * 2 * SUPPORT_BOXES;
    hme->parameters = calloc(hme->floats, sizeof(float));
    if (!hme->parameters) {
        free(hme);
        return NULL;
    }
    hme->weights = hme->parameters;
    hme->mean = hme->weights + hme->weight_count;
    hme->scale = hme->mean + inputs + 1;
    hme->span = hme->scale + inputs + 1;
    hme->deviation = hme->span + inputs + 1;
    hme->share = hme->deviation + experts;
    hme->doubt = hme->share + experts;
    hme->boxes = hme->doubt + 1;
    return hme;
}

void hme_free(struct hme *hme)
{
    if (hme)
        free(hme->parameters);
    free(hme);
}

void hme_log_validities(const struct hme *hme, const struct hme_case *input, float *logs)
{
    for (size_t j = 0; j < hme->shape.experts; j++) {
        const struct hme_expert *expert = &hme->shape.expert[j];
        logs[j] = !expert->known || isfinite(input->known[j]) ? 0 : -INFINITY;
        for (size_t r = 0; r < expert->ranges; r++) {
            const struct validity_range *range = &expert->range[r];
            logs[j] += validity_log(range, validity_slope(range, hme->span[range->input]),
                                    input->inputs[range->input]);
        }
    }
}

float hme_standardise(const struct hme *hme, size_t column, float value)
{
    return clamp((value - hme->mean[column]) / hme->scale[column], -1e6F, 1e6F);
}

void hme_gather(const struct hme_network_shape *network, size_t rows, size_t stride,
                const float *from, float *to)
{
    for (size_t n = 0; n < rows; n++, from += stride)
        for (size_t i = 0; i < network->inputs; i++)
            *to++ = from[network->input[i]];
}

float hme_normalise(float *logs, size_t count)
{
    float largest = logs[0], sum = 0;
    for (size_t j = 1; j < count; j++)
        largest = at_least(logs[j], largest);
    for (size_t j = 0; j < count; j++) {
        logs[j] = logs[j] - largest > -30 ? expf(logs[j] - largest) : 0;
        sum += logs[j];
    }
    for (size_t j = 0; j < count; j++)
        logs[j] /= sum;
    return largest + logf(sum);
}

/* NULL if one of the network's inputs is missing. */
static const float *run_network(const struct hme *hme, const struct mlp *network,
                                const struct hme_network_shape *shape, const float *standard,
                                float *tape)
{
    float own[HME_INPUTS];
    hme_gather(shape, 1, 0, standard, own);
    for (size_t i = 0; i < shape->inputs; i++)
        if (isnan(own[i]))
            return NULL;
    return mlp_forward(network, hme->weights, 1, own, tape);
}

/* Fills in the experts' values and validities, and the logarithms of those. */
static void consult_experts(const struct hme *hme, const struct hme_case *input,
                            const float *standard, float *tape, float *logs,
                            struct hme_answer *answer)
{
    const size_t target = hme->shape.inputs;
    hme_log_validities(hme, input, logs);
    for (size_t j = 0; j < hme->shape.experts; j++) {
        const struct hme_expert *expert = &hme->shape.expert[j];
        answer->values[j] = expert->known ? input->known[j] : hme->mean[target];
        if (expert->learned) {
            const float *output =
                run_network(hme, &hme->networks[j], &expert->network, standard, tape);
            answer->values[j] += output ? hme->scale[target] * *output : NAN;
        }
        if (!isfinite(answer->values[j]))
            logs[j] = -INFINITY;
        answer->validities[j] = expf(logs[j]);
    }
}

/* `trust` is how far the gate is believed, from 0 to 1. */
static void weigh(const struct hme_shape *shape, const float *logs, const float *gate, float trust,
                  float *weights)
{
    float gated[HME_EXPERTS] = {0};
    for (size_t j = 0; j < shape->experts; j++) {
        weights[j] = logs[j] - (shape->expert[j].learned ? 2 * HME_GATE_REACH : 0);
        if (gate)
            gated[j] = hme_gate_logit(shape, gate[j]) +
                       (shape->as_printed && isfinite(logs[j]) ? 0 : logs[j]);
    }
    hme_normalise(weights, shape->experts);
    if (!gate)
        return;
    hme_normalise(gated, shape->experts);
    for (size_t j = 0; j < shape->experts; j++)
        weights[j] = trust * gated[j] + (1 - trust) * weights[j];
}

void hme_predict(const struct hme *hme, const struct hme_case *input, struct hme_answer *answer)
{
    const struct hme_shape *shape = &hme->shape;
    float standard[HME_INPUTS] = {0}, logs[HME_EXPERTS] = {0}, tape[HME_HIDDEN + HME_EXPERTS];
    bool complete = true;
    for (size_t i = 0; i < shape->inputs; i++) {
        standard[i] = hme_has_data(hme) ? hme_standardise(hme, i, input->inputs[i]) : NAN;
        complete = complete && !isnan(standard[i]);
    }
    *answer = (struct hme_answer){.value = NAN, .unclamped = NAN};
    consult_experts(hme, input, standard, tape, logs, answer);
    float any_validity = 0, knowledge = 0;
    for (size_t j = 0; j < shape->experts; j++) {
        any_validity += answer->validities[j];
        knowledge += shape->expert[j].learned ? 0 : answer->validities[j];
    }
    if (any_validity < HME_LEAST_VALIDITY)
        return;

    for (size_t j = 0; input->favour && j < shape->experts; j++)
        logs[j] += input->favour[j];
    const float support = complete ? support_at(hme->boxes, shape->inputs, standard) : 0;
    const float *gate = run_network(hme, &hme->gate, &shape->gate, standard, tape);
    weigh(shape, logs, gate, shape->as_printed ? 1 : support * (1 - clamp(*hme->doubt, 0, 1)),
          answer->weights);
    answer->unclamped = 0;
    for (size_t j = 0; j < shape->experts; j++)
        if (answer->weights[j] != 0)
            answer->unclamped += answer->weights[j] * answer->values[j];
    answer->value = hme_clamp(answer->unclamped, input->limits);
    if (!isnan(answer->value))
        answer->confidence = hme_confidence(knowledge, support * at_most(any_validity, 1));
}

float hme_confidence(float knowledge, float data)
{
    return 1 - (1 - at_most(knowledge, 1)) * (1 - at_most(data, 1));
}

float hme_clamp(float value, const float *limits)
{
    return limits[0] <= limits[1] ? clamp(value, limits[0], limits[1]) : NAN;
}
