/* The AdamW optimiser, with clipping of the gradient's norm. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct adamw {
    size_t count;
    float *moments;  /* [2 * count], zeros at first; the caller owns them */
    float decay;     /* of the weights, for each unit of rate */
    float most_norm; /* a longer gradient is scaled down to this; 0 is no limit */
    size_t updates;
};

/* Updates the parameters and zeroes the gradient. False, with nothing changed, if the gradient is
 * not finite. */
bool adamw_update(struct adamw *optimiser, float rate, float *parameters, float *gradient);

/* The share of the peak rate to use when `done` (0 to 1) of training is over: up, then down. */
float one_cycle(double done);
