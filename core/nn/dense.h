/* A dense layer: output = input * weight + bias.
 *
 * Like every layer here it holds only its shape and its place in one flat array of parameters.
 * Gradients and optimiser moments are arrays of the same layout. Backward functions add to
 * `gradient`, and overwrite `d_input` unless it is NULL. Matrices are row-major. */
#pragma once

#include "core/nn/random.h"

struct dense {
    size_t inputs, outputs;
    /* All of them, unless the layer was laid out wider than it is, so that its rows are whole
     * vectors. The spare parameters, outputs and gradients are zeros, and so stay zeros. */
    size_t used_inputs, used_outputs;
    size_t weight; /* offset of [inputs, outputs] */
    size_t bias;   /* offset of [outputs] */
};

/* Places a layer after the `*parameter_count` parameters laid out so far, and adds its own. */
struct dense dense_layout(size_t inputs, size_t outputs, size_t *parameter_count);

void dense_initialise(const struct dense *layer, float *parameters, struct random *random);

/* input: [rows, inputs]. output: [rows, outputs]. */
void dense_forward(const struct dense *layer, const float *parameters, size_t rows,
                   const float *input, float *output);
void dense_backward(const struct dense *layer, const float *parameters, size_t rows,
                    const float *input, const float *d_output, float *gradient, float *d_input);

/* c [rows, columns] += a [rows, inner] * b [inner, columns] */
void matrix_add_product(size_t rows, size_t inner, size_t columns, const float *a, const float *b,
                        float *c);

/* c [rows, columns] = a [rows, inner] * transposed b [columns, inner], for a few rows. */
void matrix_transposed_product(size_t rows, size_t inner, size_t columns, const float *a,
                               const float *b, float *c);

/* c [inputs, outputs] += transposed a [rows, inputs] * b [rows, outputs] */
void matrix_add_outer(size_t rows, size_t inputs, size_t outputs, const float *a, const float *b,
                      float *c);
