/* Questions about one asset's past, answered on a worker by walking its stored readings. Each
 * returns a new JSON value; check the reader for failures afterwards. */
#pragma once

#include "daemon/fleet/pipeline.h"
#include "daemon/store/readings.h"

struct history_subject {
    uint32_t asset;
    const struct pipeline *pipeline;
};

struct history_query {
    struct selection range;
    int64_t life;      /* -1 for all */
    gboolean latest;   /* `life` is the asset's present one */
    size_t points;     /* at most this many, evenly thinned; the last step is always among them */
    gboolean replayed; /* what the pipeline's model says of each step, not what was issued then */
};

/* {"stride": ..., "steps": ..., "points": [...]} */
json_t *history_steps(struct store_reader *reader, const struct history_subject *subject,
                      const struct history_query *query);

/* An array with each life's first and last step, length and ending. */
json_t *history_lives(struct store_reader *reader, const struct history_subject *subject);

/* An array of the readings that are set aside as jumps: the first `limit`. */
json_t *history_jumps(struct store_reader *reader, const struct history_subject *subject,
                      size_t limit);

/* model_explain for the last running step; NULL if its life has none. Needs a model. */
json_t *history_explain(struct store_reader *reader, const struct history_subject *subject);

/* A reading's values by sensor name: null where bad, left out where absent. */
json_t *history_values_json(const struct schema *schema, const float *values, size_t width);
