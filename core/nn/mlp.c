#include "core/nn/mlp.h"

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
    float *output = tape;
    for (size_t i = 0; i < mlp->depth; i++) {
        const size_t count = rows * mlp->layers[i].outputs;
        dense_forward(&mlp->layers[i], parameters, rows, input, output);
        activation_forward(activation_of(mlp, i), output, count);
        input = output;
        output += count;
    }
    return mlp_output(mlp, rows, tape);
}

void mlp_backward(const struct mlp *mlp, const float *parameters, size_t rows, const float *input,
                  const float *tape, float *d_tape, float *gradient, float *d_input)
{
    size_t at = rows * mlp->tape_width;
    for (size_t i = mlp->depth; i-- > 0;) {
        const struct dense *layer = &mlp->layers[i];
        at -= rows * layer->outputs;
        activation_backward(activation_of(mlp, i), tape + at, d_tape + at, rows * layer->outputs);
        const size_t before = i ? at - rows * layer->inputs : 0;
        dense_backward(layer, parameters, rows, i ? tape + before : input, d_tape + at, gradient,
                       i ? d_tape + before : d_input);
    }
}
