/* Dense layers in a row. A pass keeps every layer's output on a tape of rows * tape_width floats,
 * which the caller provides. */
#pragma once

#include "core/nn/activation.h"
#include "core/nn/dense.h"

#define MLP_MOST_LAYERS 4

struct mlp {
    size_t depth;
    struct dense layers[MLP_MOST_LAYERS];
    enum activation hidden, last;
    size_t inputs, outputs, tape_width;
};

/* widths: [depth + 1], the inputs first. */
struct mlp mlp_layout(const size_t *widths, size_t depth, enum activation hidden,
                      enum activation last, size_t *parameter_count);

void mlp_initialise(const struct mlp *mlp, float *parameters, struct random *random);

/* Where on a tape the output [rows, outputs] lies. */
float *mlp_output(const struct mlp *mlp, size_t rows, float *tape);

/* Returns mlp_output. */
float *mlp_forward(const struct mlp *mlp, const float *parameters, size_t rows, const float *input,
                   float *tape);

/* `d_tape` is a second tape, with the output's gradient at its mlp_output. It is overwritten. */
void mlp_backward(const struct mlp *mlp, const float *parameters, size_t rows, const float *input,
                  const float *tape, float *d_tape, float *gradient, float *d_input);
