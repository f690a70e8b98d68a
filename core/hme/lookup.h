/* A characteristic curve or map. */
#pragma once

#include <stddef.h>

struct lookup_axis {
    size_t input;
    size_t count;   /* at least 2; a curve has no columns, and 0 there */
    double *points; /* [count] rising */
};

/* A view: whoever fills it owns the arrays. */
struct lookup {
    struct lookup_axis rows, columns;
    double *values; /* [rows, columns], or [rows] for a curve */
};

/* Interpolates linearly along each axis, and holds the edge's value beyond it. NaN if an axis's
 * input is NaN. */
double lookup_value(const struct lookup *lookup, const double *inputs);
