/* The heterogeneous mixture of experts of Beyer, Heesche, Hauptmann and Otte.
 *
 * Near the training data an expert's weight is its gate's output times its validity, renormalised.
 * Away from it the gate has learned nothing, so the weights follow validity alone, and learned
 * experts speak only where no knowledge is valid. A fitted mixture never changes, so threads share
 * it. */
#pragma once

#include "core/hme/shape.h"
#include "core/nn/mlp.h"

/* Where the experts' validities add up to less, there is no answer. */
#define HME_LEAST_VALIDITY 0.01F

struct hme {
    struct hme_shape shape;
    struct mlp gate, networks[HME_EXPERTS];
    size_t weight_count;
    /* Everything that fitting finds is one array, with these views. All zeros is a mixture that
     * has seen no data, and has only its knowledge. */
    size_t floats;
    float *parameters;
    float *weights;      /* [weight_count] of all networks */
    float *mean, *scale; /* [inputs + 1], the target last */
    float *span;         /* [inputs + 1] largest less smallest */
    float *deviation;    /* [experts] standard deviation of the target about each, in its unit */
    float *share;        /* [experts] of the training rows that each answers for */
    float *doubt;        /* [1] how far the weights follow validity alone even near the data */
    float *boxes;        /* see support.h */
};

/* NULL without memory. */
struct hme *hme_new(const struct hme_shape *shape);
void hme_free(struct hme *hme);

static inline bool hme_has_data(const struct hme *hme)
{
    return hme->scale[hme->shape.inputs] > 0;
}

/* One input, and what the caller's formulas and tables make of it. NaN is missing or undefined. */
struct hme_case {
    const float *inputs; /* [inputs] */
    const float *known;  /* [experts]; read only for those that are known */
    const float *limits; /* [2]; infinite on an open side */
    const float *favour; /* [experts] logarithms of factors on their weights, or NULL */
};

struct hme_answer {
    float value;      /* within the limits; NaN if no expert is valid or a limit is unknown */
    float unclamped;  /* before the limits */
    float confidence; /* 1 where knowledge or training data applies, 0 where neither does */
    float weights[HME_EXPERTS]; /* add up to 1; all 0 if no expert is valid */
    float validities[HME_EXPERTS];
    float values[HME_EXPERTS];
};

/* Allocates nothing. */
void hme_predict(const struct hme *hme, const struct hme_case *input, struct hme_answer *answer);

/* The value within limits [2]; NaN if those are unknown or crossed. */
float hme_clamp(float value, const float *limits);

/* From how far knowledge applies and how far data does, each counted up to 1. */
float hme_confidence(float knowledge, float data);

/* The rest is what prediction shares with fitting. */

/* logs: [experts]. Minus infinity for knowledge that has no value. */
void hme_log_validities(const struct hme *hme, const struct hme_case *input, float *logs);

float hme_standardise(const struct hme *hme, size_t column, float value);

/* Copies a network's own columns out of `rows` rows that lie `stride` floats apart. */
void hme_gather(const struct hme_network_shape *network, size_t rows, size_t stride,
                const float *from, float *to);

/* The gate's outputs are held within this, so that it cannot overrule validity by more than a
 * factor of exp(2 * HME_GATE_REACH), whatever the data says. */
#define HME_GATE_REACH 5.0F

static inline float hme_gate_logit(const struct hme_shape *shape, float output)
{
    return shape->as_printed ? output : HME_GATE_REACH * fast_tanh(output / HME_GATE_REACH);
}

/* Turns logarithms, at least one of them finite, into shares; returns the logarithm of their sum.
 */
float hme_normalise(float *logs, size_t count);
