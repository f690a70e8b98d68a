#include "core/nn/dense.h"

#include <cblas.h>
#include <math.h>

#include "core/nn/vector.h"

/* Products are cut into blocks, which OpenBLAS multiplies in place instead of packing them. */
#define BLOCK 64

/* c = a * b + kept * c, where a's rows are `stride` apart */
static void multiply(size_t rows, size_t inner, size_t columns, const float *a, size_t stride,
                     const float *b, float kept, float *c)
{
    if (rows == 1)
        cblas_sgemv(CblasRowMajor, CblasTrans, (int)inner, (int)columns, 1, b, (int)columns, a, 1,
                    kept, c, 1);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, (int)columns, (int)inner,
                    1, a, (int)stride, b, (int)columns, kept, c, (int)columns);
}

void matrix_add_product(size_t rows, size_t inner, size_t columns, const float *a, const float *b,
                        float *c)
{
    multiply(rows, inner, columns, a, inner, b, 1, c);
}

void matrix_transposed_product(size_t rows, size_t inner, size_t columns, const float *a,
                               const float *b, float *c)
{
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows, (int)columns, (int)inner, 1, a,
                (int)inner, b, (int)inner, 0, c, (int)columns);
}

static void add_outer(size_t rows, size_t inputs, size_t outputs, const float *a, size_t stride,
                      const float *b, float *c)
{
    for (size_t row = 0; row < rows; row += BLOCK)
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)inputs, (int)outputs,
                    (int)block_size(rows, row, BLOCK), 1, a + row * stride, (int)stride,
                    b + row * outputs, (int)outputs, 1, c, (int)outputs);
}

void matrix_add_outer(size_t rows, size_t inputs, size_t outputs, const float *a, const float *b,
                      float *c)
{
    add_outer(rows, inputs, outputs, a, inputs, b, c);
}

struct dense dense_layout(size_t inputs, size_t outputs, size_t *parameter_count)
{
    const struct dense layer = {inputs,  outputs,          inputs,
                                outputs, *parameter_count, *parameter_count + inputs * outputs};
    *parameter_count = layer.bias + outputs;
    return layer;
}

void dense_initialise(const struct dense *layer, float *parameters, struct random *random)
{
    const float bound = 1 / sqrtf((float)layer->used_inputs);
    for (size_t i = 0; i < layer->used_inputs; i++)
        random_fill(random, parameters + layer->weight + i * layer->outputs, layer->used_outputs,
                    bound);
    random_fill(random, parameters + layer->bias, layer->used_outputs, bound);
}

VECTORISED static void add_to_rows(const float *restrict row, size_t width, size_t rows,
                                   float *restrict to)
{
    for (size_t r = 0; r < rows; r++)
        for (size_t i = 0; i < width; i++)
            to[r * width + i] += row[i];
}

VECTORISED static void add_rows(const float *restrict from, size_t width, size_t rows,
                                float *restrict sum)
{
    for (size_t r = 0; r < rows; r++)
        for (size_t i = 0; i < width; i++)
            sum[i] += from[r * width + i];
}

void dense_forward(const struct dense *layer, const float *parameters, size_t rows,
                   const float *input, float *output)
{
    for (size_t row = 0; row < rows; row += BLOCK) {
        const size_t count = block_size(rows, row, BLOCK);
        float *block = output + row * layer->outputs;
        multiply(count, layer->used_inputs, layer->outputs, input + row * layer->inputs,
                 layer->inputs, parameters + layer->weight, 0, block);
        add_to_rows(parameters + layer->bias, layer->outputs, count, block);
    }
}

/* For many rows, this is half as fast again as matrix_transposed_product. */
static void pass_back(const struct dense *layer, const float *weight, size_t rows,
                      const float *d_output, float *d_input)
{
    const size_t inputs = layer->inputs, outputs = layer->outputs;
    _Alignas(VECTOR_FLOATS * sizeof(float)) float transposed[BLOCK * BLOCK];
    for (size_t in = 0; in < inputs; in += BLOCK)
        for (size_t out = 0; out < layer->used_outputs; out += BLOCK) {
            const int columns = (int)block_size(inputs, in, BLOCK);
            const int inner = (int)block_size(layer->used_outputs, out, BLOCK);
            cblas_somatcopy(CblasRowMajor, CblasTrans, columns, inner, 1,
                            weight + in * outputs + out, (int)outputs, transposed, BLOCK);
            for (size_t row = 0; row < rows; row += BLOCK)
                cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans,
                            (int)block_size(rows, row, BLOCK), columns, inner, 1,
                            d_output + row * outputs + out, (int)outputs, transposed, BLOCK,
                            out > 0, d_input + row * inputs + in, (int)inputs);
        }
}

void dense_backward(const struct dense *layer, const float *parameters, size_t rows,
                    const float *input, const float *d_output, float *gradient, float *d_input)
{
    const size_t inputs = layer->inputs, outputs = layer->outputs;
    add_outer(rows, layer->used_inputs, outputs, input, inputs, d_output, gradient + layer->weight);
    add_rows(d_output, outputs, rows, gradient + layer->bias);
    if (d_input)
        pass_back(layer, parameters + layer->weight, rows, d_output, d_input);
}
