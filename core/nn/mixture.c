/* The tape holds each expert's, then the gate's, the posterior and the output. */
#include "core/nn/mixture.h"

#include <string.h>

struct mixture mixture_layout(size_t count, const size_t *widths, size_t depth,
                              enum activation activation, size_t *parameter_count)
{
    struct mixture mixture = {.count = count, .inputs = widths[0], .outputs = widths[depth]};
    for (size_t i = 0; i < count; i++) {
        mixture.experts[i] = mlp_layout(widths, depth, activation, activation, parameter_count);
        mixture.tape_width += mixture.experts[i].tape_width;
    }
    if (count > 1) {
        size_t gate_widths[MLP_MOST_LAYERS + 1];
        memcpy(gate_widths, widths, (depth + 1) * sizeof *widths);
        gate_widths[depth + 1] = count;
        mixture.gate =
            mlp_layout(gate_widths, depth + 1, activation, ACTIVATION_NONE, parameter_count);
        mixture.tape_width += mixture.gate.tape_width + count + mixture.outputs;
    }
    return mixture;
}

void mixture_initialise(const struct mixture *mixture, float *parameters, struct random *random)
{
    for (size_t i = 0; i < mixture->count; i++)
        mlp_initialise(&mixture->experts[i], parameters, random);
    mlp_initialise(&mixture->gate, parameters, random);
    /* Random biases outweigh the input, and would send every row to one expert from the start. */
    for (size_t i = 0; i < mixture->gate.depth; i++) {
        const struct dense *layer = &mixture->gate.layers[i];
        memset(parameters + layer->bias, 0, layer->outputs * sizeof *parameters);
    }
}

/* The gate's tape is that of the expert after the last. */
static float *tape_of(const struct mixture *mixture, size_t expert, size_t rows, float *tape)
{
    return tape + expert * rows * mixture->experts[0].tape_width;
}

static float *logits_of(const struct mixture *mixture, size_t rows, float *tape)
{
    return mlp_output(&mixture->gate, rows, tape_of(mixture, mixture->count, rows, tape));
}

float *mixture_posterior(const struct mixture *mixture, size_t rows, float *tape)
{
    return logits_of(mixture, rows, tape) + rows * mixture->count;
}

float *mixture_output(const struct mixture *mixture, size_t rows, float *tape)
{
    return tape + rows * (mixture->tape_width - mixture->outputs);
}

const float *mixture_gate(const struct mixture *mixture, const float *parameters, size_t rows,
                          const float *input, float *tape)
{
    const float *logits = mlp_forward(&mixture->gate, parameters, rows, input,
                                      tape_of(mixture, mixture->count, rows, tape));
    float *posterior = mixture_posterior(mixture, rows, tape);
    memcpy(posterior, logits, rows * mixture->count * sizeof *posterior);
    softmax_forward(posterior, rows, mixture->count, 1);
    return posterior;
}

float *mixture_forward(const struct mixture *mixture, const float *parameters, size_t rows,
                       const float *input, float *tape)
{
    const size_t count = mixture->count, width = mixture->outputs;
    if (count == 1)
        return mlp_forward(&mixture->experts[0], parameters, rows, input, tape);
    const float *posterior = mixture_gate(mixture, parameters, rows, input, tape);
    float *output = mixture_output(mixture, rows, tape);
    memset(output, 0, rows * width * sizeof *output);
    for (size_t i = 0; i < count; i++) {
        const float *expert = mlp_forward(&mixture->experts[i], parameters, rows, input,
                                          tape_of(mixture, i, rows, tape));
        for (size_t row = 0; row < rows; row++)
            vector_add(output + row * width, expert + row * width, posterior[row * count + i],
                       width);
    }
    return output;
}

float mixture_constrain(const struct mixture *mixture, const struct usage_constraint *constraint,
                        size_t rows, const float *counted, float *tape, float *d_tape)
{
    const size_t count = mixture->count;
    if (count == 1)
        return 0;
    float *d_logits = logits_of(mixture, rows, d_tape);
    memset(d_logits, 0, rows * count * sizeof *d_logits);
    if (constraint->weight == 0)
        return 0;

    float *sharp = mixture_posterior(mixture, rows, d_tape); /* free until mixture_backward */
    memcpy(sharp, logits_of(mixture, rows, tape), rows * count * sizeof *sharp);
    softmax_forward(sharp, rows, count, constraint->temperature);
    float excess[MIXTURE_MOST_EXPERTS] = {0}, total = 0, loss = 0;
    for (size_t row = 0; row < rows; row++) {
        vector_add(excess, sharp + row * count, counted[row] != 0, count);
        total += counted[row] != 0;
    }
    if (total == 0)
        return 0;
    for (size_t i = 0; i < count; i++) {
        excess[i] = excess[i] / total - constraint->prior[i];
        loss += constraint->weight * excess[i] * excess[i] / (float)count;
    }
    const float slope = 2 * constraint->weight / ((float)count * total);
    for (size_t row = 0; row < rows; row++)
        vector_add(d_logits + row * count, excess, counted[row] != 0 ? slope : 0, count);
    softmax_backward(sharp, d_logits, rows, count, constraint->temperature);
    return loss;
}

void mixture_backward(const struct mixture *mixture, const float *parameters, size_t rows,
                      const float *input, float *tape, float *d_tape, float *gradient)
{
    const size_t count = mixture->count, width = mixture->outputs;
    if (count == 1) {
        mlp_backward(&mixture->experts[0], parameters, rows, input, tape, d_tape, gradient, NULL);
        return;
    }
    const float *posterior = mixture_posterior(mixture, rows, tape);
    const float *d_output = mixture_output(mixture, rows, d_tape);
    float *d_posterior = mixture_posterior(mixture, rows, d_tape);
    for (size_t i = 0; i < count; i++) {
        const struct mlp *expert = &mixture->experts[i];
        float *own_tape = tape_of(mixture, i, rows, tape);
        /* The experts take turns on the first one's part of `d_tape`, which so stays in cache. */
        const float *own = mlp_output(expert, rows, own_tape);
        float *d_own = mlp_output(expert, rows, d_tape);
        memset(d_own, 0, rows * width * sizeof *d_own);
        for (size_t row = 0; row < rows; row++) {
            const float *d_row = d_output + row * width;
            d_posterior[row * count + i] = vector_dot(d_row, own + row * width, width);
            vector_add(d_own + row * width, d_row, posterior[row * count + i], width);
        }
        mlp_backward(expert, parameters, rows, input, own_tape, d_tape, gradient, NULL);
    }
    softmax_backward(posterior, d_posterior, rows, count, 1);
    vector_add(logits_of(mixture, rows, d_tape), d_posterior, 1, rows * count);
    mlp_backward(&mixture->gate, parameters, rows, input, tape_of(mixture, count, rows, tape),
                 tape_of(mixture, count, rows, d_tape), gradient, NULL);
}
