/* The table that gives each of a historian's tags its asset and sensor. */
#pragma once

#include "daemon/formats/json.h"

/* {"TAG": {"asset": ..., "sensor": ..., "unit": ...}}, where the unit may be missing. The map is
 * UTF-8, whatever the readings are. */
json_t *tag_map_read(const char *path, GError **error);

/* Adds to a fleet's settings the tags and units of those sensors that it lists. */
void tag_map_apply(json_t *map, json_t *settings);
