/* The default preset's mixture of experts, and what every model knows of its training data.
 *
 * The gate is a Gaussian classifier over the sensors that a step has. Each expert standardises the
 * sensors as they are in its regime, so their mixture shows wear and not the operating condition.
 */
#pragma once

#include "core/rul/clusters.h"

/* One sensor in each regime. Only floats, so that a model file holds an array of these as is. */
struct sensor_profile {
    float mean[MOST_REGIMES];
    float scale[MOST_REGIMES]; /* the expert's, of the distance from health; 0 if it is constant */
    float sharpness[MOST_REGIMES]; /* the gate's: 1 / deviation, within bounds */
    float log_sharpness[MOST_REGIMES];
    float low[MOST_REGIMES], high[MOST_REGIMES]; /* beyond these a value is out of range */
    float healthy[MOST_REGIMES];                 /* the mean early in life */
    float wear;                /* its share of the signs of wear that all sensors show */
    float middle, range_scale; /* for the paper preset: these map all regimes to [-1, 1] */
};

struct regimes {
    size_t sensors, count;
    float log_prior[MOST_REGIMES];
    struct sensor_profile *profiles; /* [sensors] */
    float *regression; /* [sensors, sensors] each standardised sensor on all the others */
};

/* Fills in all but `sensors` and the two arrays' addresses. `wanted` is as for clusters_find.
 * `prior` is NULL, or [wanted] expected shares in any order. False if memory runs out. */
bool regimes_fit(struct regimes *regimes, const struct sample *sample, const struct life *lives,
                 size_t life_count, size_t wanted, const float *prior);

/* Sets `posterior` and returns the most probable regime. */
size_t regimes_gate(const struct regimes *regimes, const float *values,
                    float posterior[MOST_REGIMES]);

/* The experts' mixture. standard: [sensors], NaN where a value is missing. */
void regimes_standardise(const struct regimes *regimes, const float *values, const float *posterior,
                         float *standard);

/* The paper preset's input [sensors]. A missing value becomes the regime's mean. */
void regimes_rescale(const struct regimes *regimes, const float *values, size_t regime,
                     float *scaled);

bool regimes_in_range(const struct regimes *regimes, const float *values, size_t regime);

/* From 0 to 1: near 1 if all that show wear are among the missing `values`, and near 0 while a fair
 * part of them is left. */
float regimes_blindness(const struct regimes *regimes, const float *values);

/* What a healthy asset shows on a sensor under that posterior. */
float regimes_healthy(const struct regimes *regimes, size_t sensor, const float *posterior);
