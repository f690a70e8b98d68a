/* Activations, in place. Each backward function turns the gradient of its output into that of its
 * input, given the output. */
#pragma once

#include <math.h>

#include "core/nn/vector.h"

enum activation {
    ACTIVATION_NONE,
    ACTIVATION_TANH,
    ACTIVATION_RELU,
};

/* Lambert's continued fraction, cut after eleven terms: within 1e-6 of tanh, and it vectorises. */
static inline float fast_tanh(float x)
{
    const float size = at_most(fabsf(x), 7.5F), s = size * size;
    const float above =
        13749310575.F + s * (1964187225.F + s * (64324260.F + s * (675675.F + s * (2145.F + s))));
    const float below =
        13749310575.F +
        s * (6547290750.F + s * (413513100.F + s * (7567560.F + s * (45045.F + s * 66.F))));
    return copysignf(size * above / below, x);
}

static inline float fast_sigmoid(float x)
{
    return 0.5F + 0.5F * fast_tanh(0.5F * x);
}

void activation_forward(enum activation kind, float *values, size_t count);
void activation_backward(enum activation kind, const float *output, float *gradient, size_t count);

/* Each row of `values` [rows, width] becomes softmax(row / temperature). */
void softmax_forward(float *values, size_t rows, size_t width, float temperature);
void softmax_backward(const float *output, float *gradient, size_t rows, size_t width,
                      float temperature);
