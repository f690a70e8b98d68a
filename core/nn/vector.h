/* What the numeric loops share: the choice of instructions, and the floating-point mode. */
#pragma once

#include <stddef.h>
#include <stdint.h> /* any header of the C library says whether that is glibc */

/* Compiles a static function once for each width of vector, and picks one when the program loads.
 * All round alike. gcc 12's ThreadSanitizer crashes in the picking. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) &&                  \
    !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

/* Unlike fminf and fmaxf, these are one instruction. A NaN `value` stays NaN. */
static inline float at_least(float value, float low)
{
    return value < low ? low : value;
}

static inline float at_most(float value, float high)
{
    return value > high ? high : value;
}

static inline float clamp(float value, float low, float high)
{
    return at_most(at_least(value, low), high);
}

/* to += factor * from */
void vector_add(float *restrict to, const float *restrict from, float factor, size_t count);

float vector_dot(const float *a, const float *b, size_t count);

/* The index of the first largest value. */
size_t vector_largest(const float *values, size_t count);

/* Decaying states and moments end up as denormal numbers, which many processors are very slow at.
 * This makes them zero on the calling thread, and returns the mode to restore afterwards. */
unsigned denormals_flush(void);
void denormals_restore(unsigned mode);
