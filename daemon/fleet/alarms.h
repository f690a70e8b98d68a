/* When alarms are raised and cleared: from an asset's present state, never from its past. All on
 * the loop. docs/alarms.md states the rules for users. */
#pragma once

#include "daemon/fleet/site.h"

/* The asset's track has changed. After `backfill`, more of its history may be on the way, so
 * nothing is raised until that has stopped. */
void alarms_follow(struct site *site, struct asset *asset, gboolean backfill);

/* Every second or so: silence, and what was put off. */
void alarms_tick(struct site *site);

/* For what is being deleted. */
void alarms_forget_asset(struct site *site, struct asset *asset);
