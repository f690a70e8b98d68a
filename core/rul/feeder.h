/* Cuts lives into batches for training. Each lane of a batch plays one life after another, and
 * keeps its state from batch to batch, so memory does not grow with the length of a life. */
#pragma once

#include "core/rul/predictor.h"
#include "core/rul/recipe.h"

/* A life after predictor_sense, kept at a few steps of each stride. */
struct track {
    const struct life *life;
    size_t rows;
    size_t spacing; /* row i is the life's step (i + 1) * spacing - 1, or its last */
    float *values;  /* [rows, sensors + regimes] standardised, then the posterior */
};

/* The nearest stride that a track can serve. */
size_t track_stride(size_t stride);

/* False if memory runs out. Free `values` either way. */
bool track_record(struct track *track, const struct predictor *predictor, const struct life *life);

struct target {
    float rul; /* in units of the scale; if censored, the least that it can be */
    bool censored;
};

/* Owned by its feeder, and good until the next. */
struct feed {
    struct window window;
    float *input;           /* [rows, inputs] */
    struct target *targets; /* [rows] */
    float *weights;         /* [rows] how many ticks each stands for; 0 in padding */
};

struct feeder;

/* It keeps all the pointers. `count` is at least 1. NULL if memory runs out. */
struct feeder *feeder_new(const struct predictor *predictor, const struct recipe *recipe,
                          const struct track *const *tracks, size_t count);
void feeder_free(struct feeder *feeder);

/* Call it first. With `hardships` NULL, each life is played once and as it is; otherwise they go on
 * without end, in an order drawn from the seed. */
void feeder_start(struct feeder *feeder, const struct hardships *hardships, uint64_t seed);

/* NULL when the lives are over. */
const struct feed *feeder_next(struct feeder *feeder);

/* About how many batches show each life once. */
size_t feeder_batches(const struct feeder *feeder);
