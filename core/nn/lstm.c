#include "core/nn/lstm.h"

#include <math.h>
#include <string.h>

#include "core/nn/activation.h"

struct parts {
    float *output, *squashed_cell, *output_before, *cell_before; /* [rows, hidden] */
    float *gates;                                                /* [rows, 4 * hidden] */
};

static struct parts parts_of(const struct lstm *layer, const struct window *window, float *tape,
                             size_t step)
{
    const size_t block = window->steps * window->lanes * layer->hidden;
    const size_t at = step * window->lanes * layer->hidden;
    return (struct parts){tape + at, tape + block + at, tape + 2 * block + at,
                          tape + 3 * block + at, tape + 4 * block + 4 * at};
}

struct lstm lstm_layout(size_t inputs, size_t hidden, size_t *parameter_count)
{
    struct lstm layer = {.hidden = hidden, .tape_width = 8 * hidden};
    layer.input = dense_layout(inputs, 4 * hidden, parameter_count);
    layer.recurrent = *parameter_count;
    *parameter_count += hidden * 4 * hidden;
    return layer;
}

void lstm_initialise(const struct lstm *layer, float *parameters, struct random *random)
{
    const size_t hidden = layer->hidden;
    dense_initialise(&layer->input, parameters, random);
    random_fill(random, parameters + layer->recurrent, hidden * 4 * hidden,
                1 / sqrtf((float)hidden));
    for (size_t i = 0; i < hidden; i++)
        parameters[layer->input.bias + hidden + i] += 1; /* start out remembering */
}

static void clear_fresh(const struct window *window, size_t step, size_t width, float *lanes)
{
    for (size_t lane = 0; window->fresh && lane < window->lanes; lane++)
        if (window->fresh[step * window->lanes + lane])
            memset(lanes + lane * width, 0, width * sizeof *lanes);
}

VECTORISED static void cells_forward(size_t lanes, size_t hidden, float *restrict gates,
                                     float *restrict cell, float *restrict squashed,
                                     float *restrict output)
{
    for (size_t at = 0; at < lanes * hidden; at += hidden, gates += 4 * hidden) {
#pragma GCC ivdep
        for (size_t i = 0; i < hidden; i++) {
            const float admit = gates[i] = fast_sigmoid(gates[i]);
            const float keep = gates[hidden + i] = fast_sigmoid(gates[hidden + i]);
            const float news = gates[2 * hidden + i] = fast_tanh(gates[2 * hidden + i]);
            output[at + i] = gates[3 * hidden + i] = fast_sigmoid(gates[3 * hidden + i]);
            cell[at + i] = keep * cell[at + i] + admit * news;
        }
    }
    for (size_t i = 0; i < lanes * hidden; i++) {
        squashed[i] = fast_tanh(cell[i]);
        output[i] *= squashed[i];
    }
}

float *lstm_forward(const struct lstm *layer, const float *parameters, const struct window *window,
                    const float *input, float *state, float *tape)
{
    const size_t hidden = layer->hidden, lanes = window->lanes;
    const size_t bytes = lanes * hidden * sizeof *state;
    float *cell = state + lanes * hidden;
    const float *output = state;
    dense_forward(&layer->input, parameters, window->steps * lanes, input,
                  parts_of(layer, window, tape, 0).gates);
    for (size_t step = 0; step < window->steps; step++) {
        const struct parts now = parts_of(layer, window, tape, step);
        memcpy(now.output_before, output, bytes);
        clear_fresh(window, step, hidden, now.output_before);
        clear_fresh(window, step, hidden, cell);
        memcpy(now.cell_before, cell, bytes);
        matrix_add_product(lanes, hidden, 4 * hidden, now.output_before,
                           parameters + layer->recurrent, now.gates);
        cells_forward(lanes, hidden, now.gates, cell, now.squashed_cell, now.output);
        output = now.output;
    }
    memmove(state, output, bytes);
    return tape;
}

/* Replaces the gates by the gradient of their inputs, and carries `d_cell` one step back. */
VECTORISED static void cells_backward(size_t lanes, size_t hidden, float *restrict gates,
                                      const float *restrict cell_before,
                                      const float *restrict squashed,
                                      const float *restrict d_output, float *restrict d_cell)
{
    for (size_t at = 0; at < lanes * hidden; at += hidden, gates += 4 * hidden) {
#pragma GCC ivdep
        for (size_t i = 0; i < hidden; i++) {
            const float admit = gates[i], keep = gates[hidden + i];
            const float news = gates[2 * hidden + i], show = gates[3 * hidden + i];
            const float shown = squashed[at + i];
            const float d = d_cell[at + i] + d_output[at + i] * show * (1 - shown * shown);
            gates[i] = d * news * admit * (1 - admit);
            gates[hidden + i] = d * cell_before[at + i] * keep * (1 - keep);
            gates[2 * hidden + i] = d * admit * (1 - news * news);
            gates[3 * hidden + i] = d_output[at + i] * shown * show * (1 - show);
            d_cell[at + i] = d * keep;
        }
    }
}

size_t lstm_scratch_floats(const struct lstm *layer, size_t lanes)
{
    return 2 * lanes * layer->hidden;
}

void lstm_backward(const struct lstm *layer, const float *parameters, const struct window *window,
                   const float *input, float *tape, float *d_output, float *scratch,
                   float *gradient, float *d_input)
{
    const size_t hidden = layer->hidden, lanes = window->lanes, block = lanes * hidden;
    float *d_cell = scratch, *d_carried = scratch + block;
    memset(scratch, 0, 2 * block * sizeof *scratch);

    for (size_t step = window->steps; step-- > 0;) {
        const struct parts now = parts_of(layer, window, tape, step);
        vector_add(d_output + step * block, d_carried, 1, block);
        cells_backward(lanes, hidden, now.gates, now.cell_before, now.squashed_cell,
                       d_output + step * block, d_cell);
        matrix_transposed_product(lanes, 4 * hidden, hidden, now.gates,
                                  parameters + layer->recurrent, d_carried);
        clear_fresh(window, step, hidden, d_carried);
        clear_fresh(window, step, hidden, d_cell);
    }
    const struct parts all = parts_of(layer, window, tape, 0);
    const size_t rows = window->steps * lanes;
    matrix_add_outer(rows, hidden, 4 * hidden, all.output_before, all.gates,
                     gradient + layer->recurrent);
    dense_backward(&layer->input, parameters, rows, input, all.gates, gradient, d_input);
}
