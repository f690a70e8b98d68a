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

/* The years 1000 to 9999. */
gboolean clock_is_time(int64_t microseconds);

/* The years 1990 to 2199, in which a number without a stated unit is taken for an epoch. */
gboolean clock_is_recent(int64_t microseconds);

/* A decimal count of units since 1970, each of `unit_ns` nanoseconds. If that is 0, the number's
 * size tells seconds, milliseconds, microseconds and nanoseconds apart. FALSE if it is no time. */
gboolean clock_from_epoch(const char *text, int64_t unit_ns, int64_t *microseconds);

/* The nanoseconds in "ns", "us", "ms", "s", "m", "h" or "d", or a longer spelling; 0 if unknown. */
int64_t clock_unit_ns(const char *unit);

/* Each fails unless the number is whole and within its limit. */
gboolean clock_cycle_from_number(double number, int64_t *cycle, GError **error);
gboolean clock_run_from_number(double number, uint32_t *run, GError **error);

/* A JSON string's own text, or a number's written into `buffer`; NULL for anything else. */
const char *json_scalar_text(const json_t *value, char buffer[CLOCK_TEXT_SIZE]);
