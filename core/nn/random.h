/* A seeded generator (SplitMix64). Any value of `state` is a seed: `struct random r = {seed}`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

uint64_t random_bits(struct random *random);

/* In [0, 1). */
double random_uniform(struct random *random);

/* In [0, count). */
size_t random_below(struct random *random, size_t count);

/* Mean 0, variance 1. */
double random_normal(struct random *random);

/* Fills `order` with 0 to count - 1, shuffled. */
void random_order(struct random *random, size_t *order, size_t count);

/* Fills `values` evenly from (-bound, bound). */
void random_fill(struct random *random, float *values, size_t count, float bound);

/* Fills `values` with bell-shaped noise of variance 1: far cheaper than random_normal, but with
 * tails that end at 3.5. */
void random_noise(struct random *random, float *values, size_t count);
