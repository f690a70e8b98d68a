/* What the default preset's network is given, the same in training and in serving.
 *
 * The network ticks once in `stride` steps, so that lives of any length look alike to it. Between
 * ticks the standardised sensors are smoothed. At a tick it gets each sensor, whether that was
 * missing, its recent mean and its mean over the life; the life's mix of regimes; and the age. */
#pragma once

#include "core/rul/regimes.h"

/* The spans of the training lives, in steps. */
struct timescales {
    size_t stride;
    float typical; /* a life */
    float longest; /* the most that one was watched for */
    float oldest;  /* the greatest age; 0 if no age was known */
};

struct tick {
    const float *standard;  /* [sensors] NaN is missing */
    const float *posterior; /* [regimes] */
    float age;
    int64_t elapsed;
};

/* A life's memory. Only floats, and all zeros at its start. */
struct memory {
    float ticks;
    float elapsed; /* of the last tick, modulo what a float counts exactly */
    float watched; /* steps since the first tick */
    float blind;   /* the recent mean of regimes_blindness */
    float means[]; /* [sensors] recent, [sensors] lifelong, [regimes] lifelong */
};

size_t features_count(const struct regimes *regimes);
size_t memory_floats(const struct regimes *regimes);

/* Smooths `standard` [sensors] in place. smoother: [2 * sensors], zeros at a life's start. */
void features_smooth(size_t sensors, size_t stride, float *smoother, float *standard);

/* Moves the memory's clock to a tick. Returns the steps since the one before. */
float memory_pass_time(struct memory *memory, int64_t elapsed);

/* Takes a tick into the memory, and sets `features` [features_count]. */
void features_make(const struct regimes *regimes, const struct timescales *spans,
                   const struct tick *tick, struct memory *memory, float *features);

/* Whether the asset is far older, or has been watched far longer, than any in training. */
bool features_outlived(const struct timescales *spans, const struct memory *memory, float age);
