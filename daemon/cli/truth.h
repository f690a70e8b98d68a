/* The true RUL of lives whose readings stop before they fail. Each function marks lives as failed
 * and moves their `end`, to the nearest step. */
#pragma once

#include "daemon/cli/dataset.h"

/* From a file with the RUL after each asset's last step, in cycles or hours: a table with an asset
 * column and one named RUL, or NASA's list, in which line n is of the asset named n. */
gboolean truth_from_file(struct dataset *dataset, const char *path,
                         const struct table_options *options, GError **error);

gboolean truth_has_column(const struct dataset *dataset);

/* From the readings' own RUL column. That may be in any unit, so `units_per_step` receives how much
 * it falls in one step. Fails if it does not fall evenly. */
gboolean truth_from_column(struct dataset *dataset, double *units_per_step, GError **error);
