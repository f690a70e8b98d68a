/* Applies the fleets' retention settings, a few assets at a time. On the loop. */
#pragma once

#include "daemon/fleet/site.h"

/* Every second or so. A round begins each hour, and after a fleet's settings have changed. */
void retention_tick(struct site *site);
