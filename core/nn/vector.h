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

/* The widest vector, which is also a cache line. Products are up to half as fast again when their
 * rows begin on one. */
#define VECTOR_FLOATS 16

/* The size of the block that begins at `first`, when `count` things are cut into blocks. */
static inline size_t block_size(size_t count, size_t first, size_t most)
{
    return count - first < most ? count - first : most;
}

/* Rounds a count of floats up to whole vectors. */
static inline size_t vector_whole(size_t count)
{
    return (count + VECTOR_FLOATS - 1) / VECTOR_FLOATS * VECTOR_FLOATS;
}

/* The first address from `floats` on where a vector begins. */
static inline float *vector_aligned(float *floats)
{
    return floats + -((uintptr_t)floats / sizeof *floats) % VECTOR_FLOATS;
}

/* Zeros that begin on a vector, for free(); NULL if memory runs out. */
float *vector_new(size_t count);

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
