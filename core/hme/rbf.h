/* The paper's radial basis function network, a baseline: six Gaussians and a linear layer. Centres,
 * widths and weights are all learned, by least squares. */
#pragma once

#include "core/hme/samples.h"

#define RBF_BASES 6

struct rbf {
    size_t inputs;
    float mean[HME_INPUTS + 1], scale[HME_INPUTS + 1];
    struct dense output;
    size_t centres;   /* offset of [RBF_BASES, inputs] */
    size_t sharpness; /* offset of [RBF_BASES], logarithms */
    float parameters[RBF_BASES * (HME_INPUTS + 2) + 1];
};

/* Every row must be complete, and there must be one. */
void rbf_fit(struct rbf *rbf, const struct hme_samples *samples, uint64_t seed);

float rbf_predict(const struct rbf *rbf, const float *inputs);
