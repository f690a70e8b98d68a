/* Finite-difference checks for the unit tests. */
#pragma once

#include <stddef.h>

/* Fails the test unless `gradient` [count] is the slope of `loss` in each of `values`, and is not
 * all zeros. */
void assert_gradient(double (*loss)(void *context), void *context, float *values,
                     const float *gradient, size_t count);
