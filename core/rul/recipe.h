/* The presets: everything about a network and its training that does not come from the data. */
#pragma once

#include "core/rul/network.h"

/* How often a training pass over a life is made to look like a plant's data. */
struct hardships {
    float late_start, unknown_age, dead_sensor, dropouts, blackout, gap;
    float dead_betters; /* the chance that a dead sensor takes those that show more wear with it */
    float noise;        /* added at each tick, in an expert's units */
    /* Added to each sensor for a whole pass, so that a life cannot be known by its sensors' biases.
     * In deviations of those among the lives, over the square root of the number of failures. */
    float offset;
    float warp;  /* the deviation of the logarithm of a pass's speed */
    float blend; /* the chance that a failed life is blended with another, stage by stage */
};

struct recipe {
    bool plain; /* as in struct predictor */
    struct network_shape shape;
    size_t members;
    size_t
        folds; /* each member is validated on one of so many parts of the lives, or of `members` */

    size_t epochs;
    size_t least_updates,
        most_updates;     /* in an epoch, which otherwise is one pass over the lives */
    size_t lanes, window; /* a batch is so many lives, for so many ticks */
    bool whole_lives;     /* a batch ends with its lives, instead of going on to others */
    float rate, decay;
    struct hardships hardships;

    struct usage_constraint constraint;
    /* The last epoch is kept whose validation loss is within this of the least before it. */
    float tolerance;
    bool stop_on_constraint; /* that loss includes the constraint */
};

extern const struct recipe recipe_default, recipe_paper;
