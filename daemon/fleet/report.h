/* An asset's present state, as clients are told it. */
#pragma once

#include "daemon/fleet/site.h"

enum asset_status {
    STATUS_OK,
    STATUS_WARMING_UP,
    STATUS_DEGRADED,
    STATUS_OUT_OF_RANGE,
    STATUS_STALE,
    STATUS_OFF,
    STATUS_REBUILDING,
    STATUS_NO_MODEL,
    STATUS_ENDED,
    STATUS_COUNT,
};

extern const char *const asset_status_names[STATUS_COUNT];

/* Of a running step, going by that step alone. */
enum asset_status asset_status_of_step(const struct prediction *prediction, gboolean faults,
                                       gboolean gives_rul);

struct report {
    const char *asset;
    const struct pipeline *pipeline;
    enum asset_status status;
    gboolean known;         /* the rest is filled in */
    struct outlook outlook; /* `predicted` only if the prediction is of a life that goes on */
    const uint8_t *health;  /* [sensors] enum sensor_health; NULL if the outlook has no faults */
    int64_t newest_us;      /* when its newest reading was taken or, on a cycle clock, arrived */
    struct alarm_summary alarm; /* the gravest */
    uint32_t jumps;             /* readings set aside as jumps */
};

/* On the loop. False for an asset that has no reading yet. The report borrows from live state, and
 * is good until the next call into the site. */
gboolean report_asset(const struct asset *asset, int64_t now_us, struct report *report);

/* The probability of failing within a horizon in cycles or hours; NaN if unknown. */
double report_failure_probability(const struct report *report, double horizon);

/* A new array of the sensors that have no value, and why. */
json_t *report_faults_to_json(const struct report *report);

/* A new object. `horizon` is NaN for none. */
json_t *report_to_json(const struct report *report, double horizon);

/* Reports that own what they refer to, so that a worker may sort and write them. */
struct roster {
    GArray *reports; /* struct report */
    GStringChunk *bytes;
    GPtrArray *pipelines;
};

/* On the loop. */
struct roster *roster_take(const struct fleet *fleet, int64_t now_us);
void roster_free(struct roster *roster);
