#include "core/nn/vector.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

float *vector_new(size_t count)
{
    const size_t bytes = vector_whole(count) * sizeof(float);
    float *floats = aligned_alloc(VECTOR_FLOATS * sizeof(float), bytes);
    return floats ? memset(floats, 0, bytes) : NULL;
}

VECTORISED static void add(float *restrict to, const float *restrict from, float factor,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

void vector_add(float *restrict to, const float *restrict from, float factor, size_t count)
{
    add(to, from, factor, count);
}

float vector_dot(const float *a, const float *b, size_t count)
{
    return cblas_sdot((int)count, a, 1, b, 1);
}

size_t vector_largest(const float *values, size_t count)
{
    size_t largest = 0;
    float most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        largest = values[i] > most ? i : largest;
        most = values[i] > most ? values[i] : most;
    }
    return largest;
}

#ifdef __SSE2__
#include <pmmintrin.h>

unsigned denormals_flush(void)
{
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
}

void denormals_restore(unsigned mode)
{
    _mm_setcsr(mode);
}
#else
/* 64-bit Arm handles denormal numbers at full speed. */
unsigned denormals_flush(void)
{
    return 0;
}

void denormals_restore(unsigned mode)
{
    (void)mode;
}
#endif
