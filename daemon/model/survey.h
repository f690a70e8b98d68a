/* What a model file records of its training lives, besides what the network learned from them. */
#pragma once

#include "core/rul/course.h"
#include "daemon/formats/schema.h"

/* Sets two members of a model's document, after the course is finished:
 *   "regimes": [{"share": 0.25, "sensors": {"speed": {"mean": 1480, "deviation": 3.1}}}]
 *   "schema":  the schema's settings, with "stuck_steps" for the sensors that state none */
void survey_describe(const struct course *course, const struct schema *schema, json_t *document);

/* The lives' fingerprints, sorted, as base64 of 32 bits each. */
json_t *survey_fingerprints(const struct life *lives, size_t count, size_t sensors);

/* Whether `fingerprints` [count], decoded from the above, has that of this life. */
gboolean survey_has_life(const guint32 *fingerprints, size_t count, const struct life *life,
                         size_t sensors);
