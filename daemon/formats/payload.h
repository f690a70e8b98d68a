/* The one way from the body of a request or message to batches. Any thread may call it. */
#pragma once

#include "daemon/formats/batch.h"

enum payload_format {
    PAYLOAD_JSON,  /* an object, an array or NDJSON: ours, Telegraf's or Kepware's */
    PAYLOAD_TABLE, /* CSV and its kin, or C-MAPSS */
    PAYLOAD_LINES, /* InfluxDB line protocol */
};

struct payload {
    enum payload_format format;
    const char *bytes; /* followed by a NUL */
    size_t size;
    const char *fleet;   /* where the readings go; NULL if each names its own */
    GHashTable *catalog; /* fleet name to struct schema; never changes */
    GHashTable *options; /* name to value, as in a query string; may be NULL */
    int64_t received_us; /* the time of a reading that may come without one; 0 to refuse it */
    gboolean lenient;    /* a bad line is rejected alone; otherwise it fails the payload */
};

/* The bytes after any byte-order mark. */
static inline const char *payload_text(const struct payload *payload)
{
    return payload->bytes + (strncmp(payload->bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
}

struct rejection {
    char *fleet; /* NULL if unknown */
    uint32_t line;
    char *reason; /* valid UTF-8 */
    char *text;   /* the line's beginning, as valid UTF-8 */
};

#define PAYLOAD_REJECTIONS_KEPT 100

struct intake {
    GPtrArray *batches;    /* struct batch, one for each fleet; the array frees them */
    size_t rejected;       /* lines */
    GPtrArray *rejections; /* struct rejection: the first PAYLOAD_REJECTIONS_KEPT */
    size_t ignored;        /* fields that are no sensor of the fleet */
    json_t *report;        /* how a table was read, and what was missing by cause; or NULL */
};

/* If a lenient payload gives no value, the intake has no batch and at least one rejection. Within
 * Telegraf's and Kepware's JSON a bad entry is always rejected alone, since they would send a
 * refused body for ever. */
struct intake *payload_read(const struct payload *payload, GError **error);

struct intake *intake_new(void);
void intake_free(struct intake *intake);

/* Counts a rejected line, which begins at `text`. `fleet` may be NULL. */
void intake_reject(struct intake *intake, const char *fleet, uint32_t line, const char *reason,
                   const char *text);

/* Adds `part`, which was read under the same catalog, and frees it. */
void intake_absorb(struct intake *intake, struct intake *part);

typedef struct intake intake_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(intake_auto, intake_free)
