/* Starts the retraining of fleets whose settings say that it is due. On the loop. */
#pragma once

#include "daemon/fleet/site.h"

/* Free it with g_free, once the site's readers are idle. */
struct schedule *schedule_new(struct site *site);

void schedule_tick(struct schedule *schedule);
