/* A gated mixture of experts: output = sum of p(i | input) * expert_i(input). The gate is an expert
 * with one more, linear, layer and a softmax. One expert needs no gate, and is a plain MLP. */
#pragma once

#include "core/nn/mlp.h"

#define MIXTURE_MOST_EXPERTS 16

struct mixture {
    size_t count;
    struct mlp experts[MIXTURE_MOST_EXPERTS], gate;
    size_t inputs, outputs, tape_width;
};

/* A pull of the experts' frequencies of use towards a prior: weight * MSE(frequencies, prior),
 * where a frequency is the batch's mean of a softmax at a low temperature. */
struct usage_constraint {
    float weight, temperature;
    float prior[MIXTURE_MOST_EXPERTS];
};

/* widths: [depth + 1] of each expert, with depth below MLP_MOST_LAYERS. */
struct mixture mixture_layout(size_t count, const size_t *widths, size_t depth,
                              enum activation activation, size_t *parameter_count);

void mixture_initialise(const struct mixture *mixture, float *parameters, struct random *random);

/* Where on a tape of rows * tape_width floats the output [rows, outputs] lies. */
float *mixture_output(const struct mixture *mixture, size_t rows, float *tape);

/* Runs the gate alone, and returns the posterior [rows, count]. Needs two experts or more. */
const float *mixture_gate(const struct mixture *mixture, const float *parameters, size_t rows,
                          const float *input, float *tape);

/* Where mixture_gate and mixture_forward leave the posterior. */
float *mixture_posterior(const struct mixture *mixture, size_t rows, float *tape);

/* Returns mixture_output. */
float *mixture_forward(const struct mixture *mixture, const float *parameters, size_t rows,
                       const float *input, float *tape);

/* The constraint's loss after a forward pass, over the rows whose `counted` is not 0. Leaves its
 * gradient on `d_tape`. */
float mixture_constrain(const struct mixture *mixture, const struct usage_constraint *constraint,
                        size_t rows, const float *counted, float *tape, float *d_tape);

/* `d_tape` has the output's gradient at its mixture_output, and has been through
 * mixture_constrain. */
void mixture_backward(const struct mixture *mixture, const float *parameters, size_t rows,
                      const float *input, float *tape, float *d_tape, float *gradient);
