/* Maintenance logs as events. */
#pragma once

#include "daemon/formats/schema.h"
#include "daemon/formats/table_options.h"

/* The events of every file named by --events, --failures and --replacements, as one JSON array that
 * events_from_json accepts. It is empty if no file is named. */
json_t *event_table_read(const struct table_options *options, const struct schema *schema,
                         GError **error);
