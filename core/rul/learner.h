/* Trains one member of an ensemble, an epoch at a time. Members share nothing that changes, so they
 * may be trained on any threads, in any order, with the same result. */
#pragma once

#include "core/rul/feeder.h"

struct losses {
    double training;
    double validation; /* NaN without validation lives */
};

struct learner;

/* Of `tracks`, the first `training` are learned from and the next `validation` are held out. It
 * keeps the pointers, and writes the predictor's parameters of that member. NULL without memory. */
struct learner *learner_new(const struct predictor *predictor, const struct recipe *recipe,
                            size_t member, const struct track *const *tracks, size_t training,
                            size_t validation, uint64_t seed);
void learner_free(struct learner *learner);

/* Call it once for each of the recipe's epochs. False if training has diverged. */
bool learner_epoch(struct learner *learner, struct losses *losses);

/* The epoch, from 1, whose parameters were kept. */
size_t learner_kept_epoch(const struct learner *learner);

/* The mean loss of a batch's outputs [rows, outputs]; sets their gradient. */
double learner_loss(const struct predictor *predictor, const struct feed *feed,
                    const float *outputs, float *d_outputs);
