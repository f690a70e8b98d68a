/* Why RUL is what it is: what each sensor's departure from health costs.
 *
 * The recent steps are run again with some sensors replaced, throughout, by what a healthy asset
 * shows in each step's regime. A sensor's effect is the mean of two: healing it alone, and spoiling
 * it alone in an otherwise healthy asset. That is its Shapley value if sensors interact at most in
 * pairs. Effects are taken on the uncapped median, and scaled to add up to the change in RUL. */
#pragma once

#include "core/rul/predictor.h"

/* `before` is the state before `recent`, which has a step at least. Sets contributions [sensors] in
 * steps, negative where a sensor shortens life, and the RUL with all sensors healthy. False if
 * memory runs out. */
bool attribution_compute(const struct predictor *predictor, const float *before,
                         const struct life *recent, float *scratch, float *contributions,
                         float *healthy_rul);
