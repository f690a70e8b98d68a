/* Maintenance logs as events. */
#pragma once

#include "daemon/formats/schema.h"
#include "daemon/formats/table_options.h"

/* The events of every file named by --events, --failures and --replacements, as one JSON array that
 * events_from_json accepts. It is empty if no file is named. `latest` is the greatest clock value
 * of the readings that go with them, or 0. */
json_t *event_table_read(const struct table_options *options, const struct schema *schema,
                         int64_t latest, GError **error);

/* Whether a name in --ignore may be meant for a log's column of kinds. */
gboolean event_table_may_ignore(const struct table_options *options, const char *name);
