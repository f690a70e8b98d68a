#include "core/nn/dense.h"

#include <cblas.h>
#include <math.h>

#include "core/nn/vector.h"

void matrix_add_product(size_t rows, size_t inner, size_t columns, const float *a, const float *b,
                        float *c)
{
    if (rows == 1)
        cblas_sgemv(CblasRowMajor, CblasTrans, (int)inner, (int)columns, 1, b, (int)columns, a, 1,
                    1, c, 1);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, (int)columns, (int)inner,
                    1, a, (int)inner, b, (int)columns, 1, c, (int)columns);
}

void matrix_add_outer(size_t rows, size_t inputs, size_t outputs, const float *a, const float *b,
                      float *c)
{
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)inputs, (int)outputs, (int)rows, 1, a,
                (int)inputs, b, (int)outputs, 1, c, (int)outputs);
}

struct dense dense_layout(size_t inputs, size_t outputs, size_t *parameter_count)
{
    const struct dense layer = {inputs, outputs, *parameter_count,
                                *parameter_count + inputs * outputs};
    *parameter_count = layer.bias + outputs;
    return layer;
}

void dense_initialise(const struct dense *layer, float *parameters, struct random *random)
{
    const float bound = 1 / sqrtf((float)layer->inputs);
    random_fill(random, parameters + layer->weight, layer->inputs * layer->outputs, bound);
    random_fill(random, parameters + layer->bias, layer->outputs, bound);
}

VECTORISED static void repeat_row(const float *restrict row, size_t width, size_t rows,
                                  float *restrict to)
{
    for (size_t r = 0; r < rows; r++)
        for (size_t i = 0; i < width; i++)
            to[r * width + i] = row[i] + 0.F; /* the sum keeps this from becoming memcpy calls */
}

void dense_forward(const struct dense *layer, const float *parameters, size_t rows,
                   const float *input, float *output)
{
    repeat_row(parameters + layer->bias, layer->outputs, rows, output);
    matrix_add_product(rows, layer->inputs, layer->outputs, input, parameters + layer->weight,
                       output);
}

void dense_backward(const struct dense *layer, const float *parameters, size_t rows,
                    const float *input, const float *d_output, float *gradient, float *d_input)
{
    const size_t inputs = layer->inputs, outputs = layer->outputs;
    matrix_add_outer(rows, inputs, outputs, input, d_output, gradient + layer->weight);
    for (size_t row = 0; row < rows; row++)
        vector_add(gradient + layer->bias, d_output + row * outputs, 1, outputs);
    if (d_input)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows, (int)inputs, (int)outputs,
                    1, d_output, (int)outputs, parameters + layer->weight, (int)outputs, 0, d_input,
                    (int)inputs);
}
