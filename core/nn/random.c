#include "core/nn/random.h"

#include <math.h>

#include "core/nn/vector.h"

uint64_t random_bits(struct random *random)
{
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

double random_uniform(struct random *random)
{
    return (double)(random_bits(random) >> 11) * 0x1p-53;
}

size_t random_below(struct random *random, size_t count)
{
    return (size_t)(random_uniform(random) * (double)count);
}

double random_normal(struct random *random)
{
    const double radius = sqrt(-2 * log(1 - random_uniform(random)));
    return radius * cos(2 * M_PI * random_uniform(random));
}

void random_order(struct random *random, size_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t other = random_below(random, i + 1);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}

void random_fill(struct random *random, float *values, size_t count, float bound)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(2 * random_uniform(random) - 1) * bound;
}

/* Each value is the sum of the four bytes of a hashed counter. */
VECTORISED static void hash_noise(uint32_t start, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = start + (uint32_t)i * 0x9e3779b9U;
        bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
        bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
        bits ^= bits >> 16;
        const uint32_t pairs = (bits & 0x00ff00ffU) + ((bits >> 8) & 0x00ff00ffU);
        values[i] = (float)((int32_t)((pairs & 0xffffU) + (pairs >> 16)) - 510) * (1 / 147.8F);
    }
}

void random_noise(struct random *random, float *values, size_t count)
{
    hash_noise((uint32_t)random_bits(random), values, count);
}
