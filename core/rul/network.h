/* The network of Chaoub et al.: a mixture of MLPs, an LSTM and an MLP head. */
#pragma once

#include "core/nn/lstm.h"
#include "core/nn/mixture.h"

#define NETWORK_MOST_DEPTH (MLP_MOST_LAYERS - 1)

struct network_shape {
    size_t experts;
    size_t expert_widths[NETWORK_MOST_DEPTH]; /* the first 0 ends them */
    size_t hidden;
    size_t head_width;
    size_t outputs;
};

struct network {
    struct mixture front;
    struct lstm lstm;
    struct mlp head;
    size_t parameter_count, tape_width;
    size_t used_count; /* the parameters that are not spare; see struct dense */
};

struct network network_layout(size_t inputs, const struct network_shape *shape);
void network_initialise(const struct network *network, float *parameters, struct random *random);

/* Where on a tape of rows * tape_width floats the output [rows, outputs] lies. A tape begins with
 * the mixture's. */
float *network_output(const struct network *network, size_t rows, float *tape);

/* input: [rows, inputs]. state: as for lstm_forward. Returns network_output. */
float *network_forward(const struct network *network, const float *parameters,
                       const struct window *window, const float *input, float *state, float *tape);

size_t network_d_tape_floats(const struct network *network, const struct window *window);

/* `d_tape` has the output's gradient at its network_output, and has been through
 * mixture_constrain. Both tapes are overwritten. */
void network_backward(const struct network *network, const float *parameters,
                      const struct window *window, const float *input, float *tape, float *d_tape,
                      float *gradient);
