/* Events as users state them, in JSON:
 *
 *   {"asset": "17", "kind": "failure", "cycle": 201, "run": 0, "id": "WO-8812", "note": "..."}
 *   {"asset": "17", "kind": "age", "age": 1200}
 *
 * with "time" for "cycle" on a time clock, and the age in cycles or hours. */
#pragma once

#include "daemon/formats/schema.h"

struct event_record {
    char *id; /* the sender's own, or NULL */
    char *asset;
    char *note;         /* or NULL */
    struct event event; /* the run may be RUN_UNSTATED */
};

void event_record_free(struct event_record *record);

const char *event_kind_name(enum event_kind kind);

/* Any letter case. */
gboolean event_kind_from_name(const char *name, enum event_kind *kind, GError **error);

/* One event or an array of them, as an array that frees its struct event_record. */
GPtrArray *events_from_json(const json_t *value, const struct schema *schema, GError **error);

json_t *event_to_json(const struct event_record *record, const struct schema *schema);

/* Orders two struct event as a timeline needs them, for qsort. */
int event_compare(const void *a, const void *b);
