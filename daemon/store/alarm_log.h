/* Alarms, and the outbox from which their notifications are delivered. */
#pragma once

#include "core/rul/reading.h"
#include "daemon/formats/json.h"
#include "daemon/store/store.h"

struct alarm_row {
    int64_t id;
    uint32_t fleet, asset;
    gboolean active;
    struct position at;
};

/* Does nothing if the fleet is gone. */
void store_save_alarm(struct store *store, const struct alarm_row *row, const char *document);

/* The highest id ever given. */
int64_t store_last_alarm(struct store_reader *reader);

/* The document is only lent. */
typedef void alarm_visit(const struct alarm_row *row, json_t *document, void *context);

void store_visit_active_alarms(struct store_reader *reader, alarm_visit *visit, void *context);

/* Oldest first. */
void store_visit_asset_alarms(struct store_reader *reader, uint32_t fleet, uint32_t asset,
                              alarm_visit *visit, void *context);

/* Zeros and NULLs match any. */
struct alarm_filter {
    int64_t id;
    uint32_t fleet, asset;
    const char *state; /* "active" or "cleared" */
    const char *kind;
    gboolean by_urgency; /* unhandled first, then critical, before newest */
    size_t offset, limit;
};

/* {"total": ..., "alarms": [...]}, newest first. */
json_t *store_list_alarms(struct store_reader *reader, const struct alarm_filter *filter);

/* While receivers stay away, only the newest this many are kept. */
#define OUTBOX_LIMIT 100000

void store_queue_notification(struct store *store, const char *target, const char *document);

/* Removes the target's notifications up to and including an id. */
void store_drop_notifications(struct store *store, const char *target, int64_t through);

/* The target's oldest notifications after an id, each with its "id" added; a new array. */
json_t *store_read_notifications(struct store_reader *reader, const char *target, int64_t after,
                                 size_t limit);

size_t store_count_notifications(struct store_reader *reader);
