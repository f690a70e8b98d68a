#include "core/rul/network.h"

/* These two return how many parameters remain in use. */
static size_t narrow_dense(struct dense *layer, size_t inputs, size_t outputs)
{
    layer->used_inputs = inputs;
    layer->used_outputs = outputs;
    return (inputs + 1) * outputs;
}

static size_t narrow_mlp(struct mlp *mlp, const size_t *widths)
{
    size_t count = 0;
    for (size_t i = 0; i < mlp->depth; i++)
        count += narrow_dense(&mlp->layers[i], widths[i], widths[i + 1]);
    return count;
}

/* Hidden layers are laid out in whole vectors: 64 columns take a third less time than 50. */
struct network network_layout(size_t inputs, const struct network_shape *shape)
{
    size_t widths[MLP_MOST_LAYERS + 1] = {inputs}, whole[MLP_MOST_LAYERS] = {inputs}, depth = 0;
    for (; depth < NETWORK_MOST_DEPTH && shape->expert_widths[depth]; depth++) {
        widths[depth + 1] = shape->expert_widths[depth];
        whole[depth + 1] = vector_whole(widths[depth + 1]);
    }
    widths[depth + 1] = shape->experts;
    const size_t hidden = shape->hidden;
    const size_t head[MLP_MOST_LAYERS + 1] = {hidden, shape->head_width, shape->outputs};

    struct network network = {0};
    size_t *count = &network.parameter_count;
    network.front = mixture_layout(shape->experts, whole, depth, ACTIVATION_TANH, count);
    *count = vector_whole(*count);
    network.lstm = lstm_layout(network.front.outputs, hidden, count);
    network.head = mlp_layout((size_t[]){hidden, vector_whole(shape->head_width), shape->outputs},
                              2, ACTIVATION_TANH, ACTIVATION_NONE, count);
    *count = vector_whole(*count);

    for (size_t i = 0; i < shape->experts; i++)
        network.used_count += narrow_mlp(&network.front.experts[i], widths);
    network.used_count += narrow_mlp(&network.front.gate, widths) +
                          narrow_dense(&network.lstm.input, widths[depth], 4 * hidden) +
                          hidden * 4 * hidden + narrow_mlp(&network.head, head);
    network.tape_width = vector_whole(network.front.tape_width) + network.lstm.tape_width +
                         vector_whole(network.head.tape_width);
    return network;
}

void network_initialise(const struct network *network, float *parameters, struct random *random)
{
    mixture_initialise(&network->front, parameters, random);
    lstm_initialise(&network->lstm, parameters, random);
    mlp_initialise(&network->head, parameters, random);
}

static float *lstm_tape(const struct network *network, size_t rows, float *tape)
{
    return tape + rows * vector_whole(network->front.tape_width);
}

static float *head_tape(const struct network *network, size_t rows, float *tape)
{
    return lstm_tape(network, rows, tape) + rows * network->lstm.tape_width;
}

float *network_output(const struct network *network, size_t rows, float *tape)
{
    return mlp_output(&network->head, rows, head_tape(network, rows, tape));
}

float *network_forward(const struct network *network, const float *parameters,
                       const struct window *window, const float *input, float *state, float *tape)
{
    const size_t rows = window->steps * window->lanes;
    const float *mixed = mixture_forward(&network->front, parameters, rows, input, tape);
    const float *recalled = lstm_forward(&network->lstm, parameters, window, mixed, state,
                                         lstm_tape(network, rows, tape));
    return mlp_forward(&network->head, parameters, rows, recalled, head_tape(network, rows, tape));
}

size_t network_d_tape_floats(const struct network *network, const struct window *window)
{
    return window->steps * window->lanes * network->tape_width +
           lstm_scratch_floats(&network->lstm, window->lanes);
}

void network_backward(const struct network *network, const float *parameters,
                      const struct window *window, const float *input, float *tape, float *d_tape,
                      float *gradient)
{
    const size_t rows = window->steps * window->lanes;
    float *recalled = lstm_tape(network, rows, tape),
          *d_recalled = lstm_tape(network, rows, d_tape);
    mlp_backward(&network->head, parameters, rows, recalled, head_tape(network, rows, tape),
                 head_tape(network, rows, d_tape), gradient, d_recalled);
    lstm_backward(&network->lstm, parameters, window, mixture_output(&network->front, rows, tape),
                  recalled, d_recalled, d_tape + rows * network->tape_width, gradient,
                  mixture_output(&network->front, rows, d_tape));
    mixture_backward(&network->front, parameters, rows, input, tape, d_tape, gradient);
}
