/* Clock values as text, in the forms that the API speaks. Any thread may call these. */
#pragma once

#include "daemon/formats/schema.h"

#define CLOCK_TEXT_SIZE 32

/* A cycle as a decimal number; a time in RFC 3339, UTC, with a fraction only if it has one. */
void clock_to_text(enum clock_kind kind, int64_t clock, char text[CLOCK_TEXT_SIZE]);
json_t *clock_to_json(enum clock_kind kind, int64_t clock);

/* A whole cycle from 0 to LIMIT_CYCLE; or a time that leaves nothing to guess: RFC 3339 with its
 * offset (whose plus sign a query string may have made a space), or an epoch number. */
gboolean clock_from_text(enum clock_kind kind, const char *text, int64_t *clock, GError **error);
gboolean clock_from_json(enum clock_kind kind, const json_t *value, int64_t *clock, GError **error);
