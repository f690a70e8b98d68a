/* One round of the paper's Algorithm 1, on one batch of rows.
 *
 * The paper leaves the experts' densities open. Ours is Student's t with a variance parameter for
 * each expert. Under a Gaussian, the spikes in measured data turn a learned expert into a catch-all
 * for them, which then spoils the mixture's mean. */
#pragma once

#include "core/hme/hme.h"

#define EM_BATCH 256

/* A prepared row is its inputs, its target, each expert's known value and the two limits, all
 * standardised, then each expert's log validity. */
static inline size_t em_row_width(const struct hme_shape *shape)
{
    return shape->inputs + 1 + shape->experts + 2 + shape->experts;
}

/* What one E-step found. */
struct em_sums {
    double log_likelihood; /* less a constant for each row */
    double posterior[HME_EXPERTS];
    double squared_error[HME_EXPERTS];  /* weighted by the posterior */
    double tempered_error[HME_EXPERTS]; /* the same with outliers damped: gives the next variance */
};

size_t em_scratch_floats(const struct hme *hme);

/* The E-step (equation 1) on at most EM_BATCH prepared rows, added to `sums`. variance: [experts].
 * Unless `gradient` is NULL, adds to it the gradients that the M-steps descend: of -E_g (equation
 * 2) and of each learned expert's -E_j (equation 3), for each row on average. */
void em_round(const struct hme *hme, const float *variance, const float *rows, size_t count,
              float *scratch, struct em_sums *sums, float *gradient);
