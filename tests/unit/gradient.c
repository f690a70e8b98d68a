#include "tests/unit/gradient.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

#define NUDGE 4e-3F

void assert_gradient(double (*loss)(void *context), void *context, float *values,
                     const float *gradient, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabsf(gradient[i]));
    assert_true(largest > 1e-3);
    for (size_t i = 0; i < count; i++) {
        const float value = values[i];
        values[i] = value + NUDGE;
        const double above = loss(context);
        values[i] = value - NUDGE;
        const double slope = (above - loss(context)) / (2 * NUDGE);
        values[i] = value;
        if (!(fabs(slope - gradient[i]) <= 0.01 * fabs(slope) + 1e-3 * largest + 1e-4))
            fail_msg("value %zu has slope %g, but gradient %g", i, slope, gradient[i]);
    }
}
