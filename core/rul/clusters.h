/* Finds the operating conditions in a sample of steps.
 *
 * k-means cuts the standardised sensors into many small cells, and cells that touch are joined.
 * What is left are groups with empty space between them. Wear moves readings smoothly, so it makes
 * no such group; and a group that appears at only one stage of life is not taken for one either. */
#pragma once

#include "core/rul/sample.h"

#define MOST_REGIMES 16
#define NO_CLUSTER UINT8_MAX

/* Sets `labels` [rows], to NO_CLUSTER for steps that fit none. `wanted` is the number of clusters,
 * or 0 to find it. Returns their number, which is less if the data has too few distinct rows; or 0
 * if memory runs out. They are numbered in order of the sensor that separates them best. */
size_t clusters_find(const struct sample *sample, size_t wanted, uint8_t *labels);
