#include "core/nn/activation.h"

#include <math.h>

VECTORISED static void forward(enum activation kind, float *values, size_t count)
{
    if (kind == ACTIVATION_TANH)
        for (size_t i = 0; i < count; i++)
            values[i] = fast_tanh(values[i]);
    else if (kind == ACTIVATION_RELU)
        for (size_t i = 0; i < count; i++)
            values[i] = at_least(values[i], 0);
}

VECTORISED static void backward(enum activation kind, const float *restrict output,
                                float *restrict gradient, size_t count)
{
    if (kind == ACTIVATION_TANH)
        for (size_t i = 0; i < count; i++)
            gradient[i] *= 1 - output[i] * output[i];
    else if (kind == ACTIVATION_RELU)
        for (size_t i = 0; i < count; i++)
            gradient[i] = output[i] > 0 ? gradient[i] : 0;
}

void activation_forward(enum activation kind, float *values, size_t count)
{
    forward(kind, values, count);
}

void activation_backward(enum activation kind, const float *output, float *gradient, size_t count)
{
    backward(kind, output, gradient, count);
}

void softmax_forward(float *values, size_t rows, size_t width, float temperature)
{
    for (float *row = values; row < values + rows * width; row += width) {
        const float largest = row[vector_largest(row, width)];
        float sum = 0;
        for (size_t i = 0; i < width; i++) {
            const float exponent = (row[i] - largest) / temperature;
            row[i] =
                exponent < -SOFTMAX_REACH ? 0 : expf(exponent); /* underflow is expf's slow path */
            sum += row[i];
        }
        for (size_t i = 0; i < width; i++)
            row[i] /= sum;
    }
}

void softmax_backward(const float *output, float *gradient, size_t rows, size_t width,
                      float temperature)
{
    for (size_t row = 0; row < rows; row++, output += width, gradient += width) {
        const float mean = vector_dot(output, gradient, width);
        for (size_t i = 0; i < width; i++)
            gradient[i] = output[i] * (gradient[i] - mean) / temperature;
    }
}
