/* How far an input lies within the range for which an expert was designed. */
#pragma once

#include <stddef.h>

struct validity_range {
    size_t input;
    float lower, upper; /* infinite on an open side */
    float slope;        /* of the border, per unit of the input; 0 asks for the default */
};

/* The range's own slope, or else a border a fiftieth as wide as the range. A range with an open
 * side takes its width from `span`, the input's extent in the training data (0 without any). */
float validity_slope(const struct validity_range *range, float span);

/* The logarithm of the validity function of Beyer et al.: 1/2 on a border, towards 1 inside and 0
 * outside. It is minus infinity for a missing value. */
float validity_log(const struct validity_range *range, float slope, float value);
