/* Activations, in place. Each backward function turns the gradient of its output into that of its
 * input, given the output. */
#pragma once

#include <math.h>
#include <string.h>

#include "core/nn/vector.h"

enum activation {
    ACTIVATION_NONE,
    ACTIVATION_TANH,
    ACTIVATION_RELU,
};

/* A minimax ratio of degrees 7 and 8: within 1e-6 of tanh, and it vectorises. */
static inline float fast_tanh(float x)
{
    const float size = at_most(fabsf(x), 7.5F), s = size * size;
    const float above = 83747.9609F + s * (10860.4863F + s * (250.996506F + s));
    const float below =
        83747.9609F + s * (38776.4219F + s * (2010.15637F + s * (20.5395756F + s * 0.0219956376F)));
    return copysignf(size * above / below, x);
}

static inline float fast_sigmoid(float x)
{
    return 0.5F + 0.5F * fast_tanh(0.5F * x);
}

/* expf for an `x` within 80 of 0, to a few units in the last place, and it vectorises. */
static inline float fast_exp(float x)
{
    const float rounder = 0x1.8p23F; /* leaves a whole number in the low bits of a sum */
    const float rounded = x * (float)M_LOG2E + rounder, doublings = rounded - rounder;
    const float r = x - doublings * 0.693359375F + doublings * 2.12194440e-4F; /* log 2, in parts */
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    bits = (bits + 127) << 23;
    float power;
    memcpy(&power, &bits, sizeof power);
    const float tail = 1 / 6.F + r * (1 / 24.F + r * (1 / 120.F + r * (1 / 720.F)));
    return power * (1 + r * (1 + r * (0.5F + r * tail)));
}

void activation_forward(enum activation kind, float *values, size_t count);
void activation_backward(enum activation kind, const float *output, float *gradient, size_t count);

#define SOFTMAX_REACH 40 /* a logit this far below the largest gets exactly 0 */

/* Each row of `values` [rows, width] becomes softmax(row / temperature). */
void softmax_forward(float *values, size_t rows, size_t width, float temperature);
void softmax_backward(const float *output, float *gradient, size_t rows, size_t width,
                      float temperature);
