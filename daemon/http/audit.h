/* The record of who changed models, events, alarms and settings. A request is recorded before its
 * handler runs, so no change reaches the disk without its record; the status follows. */
#pragma once

#include "daemon/http/routes.h"

struct audit;

/* NULL if the route is not one that is recorded. */
struct audit *audit_begin(const struct request *request, const struct route *route,
                          const struct route_parameters *parameters);

/* Frees it. Does nothing for NULL. */
void audit_end(struct audit *audit, unsigned status);
