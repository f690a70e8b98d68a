/* What one request, file or fleet may hold. docs/api.md lists these for users. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LIMIT_BODY_BYTES ((size_t)64 << 20) /* also after gunzip */
#define LIMIT_JSON_BYTES ((size_t)16 << 20) /* one JSON document */
#define LIMIT_JSON_VALUES 1000000
#define LIMIT_BATCH_VALUES ((size_t)32 << 20) /* rows times the fleet's sensors, in one request */
#define LIMIT_NAME_BYTES 200                  /* a fleet, asset, sensor or event id */
#define LIMIT_NOTE_BYTES 4000
#define LIMIT_SENSORS 1000
#define LIMIT_FLEETS 1000
#define LIMIT_ASSETS 1000000 /* in one daemon */
#define LIMIT_HOLD_STEPS 10000
#define LIMIT_CYCLE (INT64_C(1) << 53)
#define LIMIT_RUN 1000000
#define LIMIT_FUTURE_SECONDS 3600 /* by default, a reading dated further ahead is set aside */
#define LIMIT_METRIC_ASSETS 10000 /* that have series of their own in /metrics */
