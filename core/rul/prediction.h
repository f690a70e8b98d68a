/* What the model says after one step. Plain data: it is copied, and kept for each asset. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The distribution of RUL, in steps and without the cap; distribution.h reads it. */
enum prediction_knot {
    KNOT_LOWER, /* the 5% quantile */
    KNOT_MEDIAN,
    KNOT_UPPER, /* the 95% quantile */
    KNOT_SHIFT, /* positive, and more than minus the lower quantile */
    PREDICTION_KNOTS,
};

struct prediction {
    /* In steps. RUL is NaN where the model has none to give. A bound is NaN where the model
     * declines to give one; `upper` is also NaN where it reaches the cap, and so is open. */
    float rul, lower, upper;
    float knots[PREDICTION_KNOTS];
    float knowledge_share; /* a life law's weight in it; the rest is the LSTM's */
    float law_life;        /* the whole life that a life law gives this asset; 0 without one */
    uint16_t regime;       /* the gate's most probable one */
    bool out_of_range;     /* the reading is unlike the training data */
    bool warming_up;       /* too little of this life has been seen */
    bool knowledge_only;   /* no failure was there to learn from: it rests on a life law alone */
};

/* What a prediction rests on, in the API's words. */
static inline const char *prediction_basis(const struct prediction *prediction)
{
    return prediction->knowledge_only        ? "knowledge"
           : prediction->knowledge_share > 0 ? "mixed"
                                             : "data";
}
