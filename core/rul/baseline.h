/* The age-only baseline that a model must beat: a Weibull law of how long lives last. It reads no
 * sensor. Where a life's age is unknown, it goes by the steps since that life was first seen. */
#pragma once

#include "core/rul/life.h"

struct baseline {
    double shape;
    double scale; /* in steps */
};

/* By maximum likelihood, allowing for censored lives and for lives first seen when already old.
 * False if no life failed. */
bool baseline_fit(const struct life *lives, size_t count, struct baseline *baseline);

/* The age that the baseline goes by at one step of a life. */
double baseline_age(const struct life *life, size_t step);

/* For a life that has lasted to `age`: the mean of its RUL cut off at `cap`, which may be
 * infinite. */
double baseline_mean(const struct baseline *baseline, double age, double cap);

/* For such a life: the RUL within which it fails with that probability. */
double baseline_quantile(const struct baseline *baseline, double age, double probability);
