/* Where the training data lies, as a few boxes that hold all of it. Values are standardised. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SUPPORT_BOXES 64

/* points: [count, width], at least one. boxes: [SUPPORT_BOXES, 2, width], each a lowest and a
 * highest corner. False without memory. */
bool support_fit(const float *points, size_t count, size_t width, float *boxes);

/* 1 within a box, falling to 0.02 at half a standard deviation from the nearest. */
float support_at(const float *boxes, size_t width, const float *point);
