/* A life law as a mixture: formulas and tables for RUL, with the LSTM as one more expert.
 *
 * The LSTM is trained first, and is then as fixed as the knowledge. The gate is fitted to what it
 * predicts for lives that it did not train on. RUL and age are in steps. */
#pragma once

#include "core/hme/samples.h"
#include "core/rul/prediction.h"

struct life_mixture {
    struct hme *hme;           /* of life_mixture_shape */
    size_t lstm;               /* which expert that is */
    float spread[HME_EXPERTS]; /* standard deviation of the logarithm of the life about each law */
    float cap;                 /* may be infinite */
};

/* The stated shape with the LSTM in the place of its one learned expert, or else after the others.
 * The LSTM's RUL becomes a last input, and the gate's only one unless `gate_stated`. */
struct hme_shape life_mixture_shape(const struct hme_shape *stated, bool gate_stated, size_t *lstm);

/* One step, as the stated shape sees it. */
struct life_step {
    struct hme_case stated;
    float age;                     /* NaN is unknown */
    const struct prediction *lstm; /* NULL without one */
};

/* Adds the step to samples of the mixture's shape, unless it cannot tell the experts apart. */
void life_mixture_sample(const struct life_mixture *mixture, const struct life_step *step,
                         float rul, struct hme_samples *samples);

/* Call after fitting: the gate is believed as far as so many lives can vouch for it. */
void life_mixture_temper(struct life_mixture *mixture, size_t failures);

/* `prediction` may be the step's `lstm`. Its RUL is NaN where no expert is valid. */
void life_mixture_predict(const struct life_mixture *mixture, const struct life_step *step,
                          struct prediction *prediction, struct hme_answer *answer);
