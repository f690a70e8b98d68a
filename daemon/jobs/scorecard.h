/* How the predictions that a fleet was really given have turned out, as its lives end. */
#pragma once

#include <stdatomic.h>

#include "daemon/fleet/pipeline.h"
#include "daemon/store/store.h"

/* On a worker. A new object. */
json_t *scorecard_run(struct store_reader *reader, uint32_t fleet, const struct pipeline *pipeline,
                      const atomic_bool *abort, GError **error);
