/* An LSTM layer over a window of time. Gates are in PyTorch's order: input, forget, cell, output.
 *
 * A window is `steps` steps of `lanes` independent sequences; row t * lanes + l is step t of lane
 * l. Serving is a window of one step. */
#pragma once

#include <stdbool.h>

#include "core/nn/dense.h"

struct lstm {
    size_t hidden;
    struct dense input; /* to [4 * hidden] */
    size_t recurrent;   /* offset of [hidden, 4 * hidden] */
    size_t tape_width;
};

struct window {
    size_t steps, lanes;
    const bool *fresh; /* [rows] a new sequence starts here, from zero state; NULL if none does */
};

struct lstm lstm_layout(size_t inputs, size_t hidden, size_t *parameter_count);
void lstm_initialise(const struct lstm *layer, float *parameters, struct random *random);

/* input: [rows, inputs]. state: [2, lanes, hidden], outputs then cells, updated in place.
 * tape: rows * tape_width floats. Returns the outputs [rows, hidden], with which the tape begins.
 */
float *lstm_forward(const struct lstm *layer, const float *parameters, const struct window *window,
                    const float *input, float *state, float *tape);

size_t lstm_scratch_floats(const struct lstm *layer, size_t lanes);

/* No gradient flows to before the window. Overwrites `tape` and `d_output` [rows, hidden]. */
void lstm_backward(const struct lstm *layer, const float *parameters, const struct window *window,
                   const float *input, float *tape, float *d_output, float *scratch,
                   float *gradient, float *d_input);
