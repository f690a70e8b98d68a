/* Retraining in the background: one at a time, at the lowest priority, on request or when a fleet's
 * settings say that it is due. Its model becomes a candidate, is compared, and may be promoted. All
 * on the loop. */
#pragma once

#include "daemon/fleet/site.h"

struct trainings *trainings_new(struct site *site, GError **error);

gboolean trainings_idle(const struct trainings *trainings);
size_t trainings_pending(const struct trainings *trainings);
void trainings_free(struct trainings *trainings);

/* Both arguments are only lent. */
typedef void training_queued(void *data, json_t *document, const GError *error);

/* Fails if the fleet has one pending. `options` is as retrain_check_options takes it. `queued`,
 * which may be NULL, is called once the training is on disk. */
gboolean trainings_request(struct trainings *trainings, const struct fleet *fleet, json_t *options,
                           const char *trigger, const char *by, training_queued *queued, void *data,
                           GError **error);

/* The document of the fleet's pending training as it is now, only lent; or NULL. */
json_t *trainings_find(const struct trainings *trainings, uint32_t fleet);

void trainings_cancel_fleet(struct trainings *trainings, uint32_t fleet);

/* Every second or so. */
void trainings_tick(struct trainings *trainings);
