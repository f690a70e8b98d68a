#include "core/nn/mlp.h"

/* So many rows go through all layers together, and stay in cache. */
#define BLOCK_ROWS 256

struct mlp mlp_layout(const size_t *widths, size_t depth, enum activation hidden,
                      enum activation last, size_t *parameter_count)
{
    struct mlp mlp = {.depth = depth,
                      .hidden = hidden,
                      .last = last,
                      .inputs = widths[0],
                      .outputs = widths[depth]};
    for (size_t i = 0; i < depth; i++) {
        mlp.layers[i] = dense_layout(widths[i], widths[i + 1], parameter_count);
        mlp.tape_width += widths[i + 1];
    }
    return mlp;
}

void mlp_initialise(const struct mlp *mlp, float *parameters, struct random *random)
{
    for (size_t i = 0; i < mlp->depth; i++)
        dense_initialise(&mlp->layers[i], parameters, random);
}

float *mlp_output(const struct mlp *mlp, size_t rows, float *tape)
{
    return tape + rows * (mlp->tape_width - mlp->outputs);
}

static enum activation activation_of(const struct mlp *mlp, size_t layer)
{
    return layer + 1 == mlp->depth ? mlp->last : mlp->hidden;
}

float *mlp_forward(const struct mlp *mlp, const float *parameters, size_t rows, const float *input,
                   float *tape)
{
    for (size_t row = 0; row < rows; row += BLOCK_ROWS) {
        const size_t count = block_size(rows, row, BLOCK_ROWS);
        const float *before = input + row * mlp->inputs;
        for (size_t i = 0, at = 0; i < mlp->depth; at += rows * mlp->layers[i++].outputs) {
            const struct dense *layer = &mlp->layers[i];
            float *output = tape + at + row * layer->outputs;
            dense_forward(layer, parameters, count, before, output);
            activation_forward(activation_of(mlp, i), output, count * layer->outputs);
            before = output;
        }
    }
    return mlp_output(mlp, rows, tape);
}

void mlp_backward(const struct mlp *mlp, const float *parameters, size_t rows, const float *input,
                  const float *tape, float *d_tape, float *gradient, float *d_input)
{
    for (size_t row = 0; row < rows; row += BLOCK_ROWS) {
        const size_t count = block_size(rows, row, BLOCK_ROWS);
        float *d_output = mlp_output(mlp, rows, d_tape) + row * mlp->outputs;
        for (size_t i = mlp->depth, at = rows * mlp->tape_width; i-- > 0;) {
            const struct dense *layer = &mlp->layers[i];
            at -= rows * layer->outputs;
            activation_backward(activation_of(mlp, i), tape + at + row * layer->outputs, d_output,
                                count * layer->outputs);
            /* Between layers, every block uses the first one's part of `d_tape`. */
            const size_t before = i ? at - rows * layer->inputs : 0, skipped = row * layer->inputs;
            float *d_before = i ? d_tape + before : d_input ? d_input + skipped : NULL;
            dense_backward(layer, parameters, count, (i ? tape + before : input) + skipped,
                           d_output, gradient, d_before);
            d_output = d_before;
        }
    }
}
