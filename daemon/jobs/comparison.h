/* A candidate model beside the active one and the age-only baseline, on failed lives that neither
 * model trained on, with the same labels and cap; and which alarms it would change. */
#pragma once

#include "daemon/fleet/site.h"

struct comparison;

/* On the loop: notes what the fleet is like now. */
struct comparison *comparison_new(struct site *site, const struct fleet *fleet, uint32_t version);
void comparison_free(struct comparison *comparison);

/* On a worker. A new object, whose "verdict" is better, not_better, unclear or too_few. Without an
 * active model, that is against the baseline. */
json_t *comparison_run(struct store_reader *reader, struct comparison *comparison, GError **error);
