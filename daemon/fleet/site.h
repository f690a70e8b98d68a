/* Everything that the daemon serves: its fleets and their assets, live. All of it belongs to the
 * loop. Work that outlasts a call keeps ids, not pointers, since either may be deleted meanwhile.
 */
#pragma once

#include <stdatomic.h>

#include "daemon/fleet/alarm.h"
#include "daemon/fleet/track.h"
#include "daemon/jobs/pool.h"

struct fleet {
    uint32_t id;
    char *name;
    struct settings *settings;
    struct pipeline *pipeline;
    GHashTable *assets; /* by name */
    size_t rebuilding;  /* assets that wait for a replay, or are in one */
    gboolean starting;  /* some have had no replay since the daemon started */
    struct alarm *feed_alarm;
    int64_t feed_dead_us; /* when the feed was last seen to be dead */
    gboolean pruning;
    uint64_t prune_ms; /* when retention is next applied */
    struct fleet_counts {
        uint64_t stored, duplicates, set_aside, rejected; /* readings, since the start */
        uint64_t replaced, new_runs;                      /* as in struct change */
    } counts;
};

struct asset {
    uint32_t id;
    struct fleet *fleet;
    struct track *track; /* NULL until its first replay; of the old pipeline during a switch */
    int64_t heard_us;    /* when its last reading arrived */

    /* Revisions of the store. */
    uint64_t covered;   /* the replay that made the track included this one */
    uint64_t fed;       /* the last whose readings came its way */
    uint64_t needed;    /* the track is wrong until a replay covers this one */
    uint64_t rewritten; /* the last to change its history other than by adding readings */

    struct alarm *alarms[ALARM_FEED]; /* the active one of each kind that an asset can have */
    int64_t put_off_us; /* since when backfill has kept them from being judged; or 0 */
    int64_t fed_clock;  /* of the last reading that came its way */
    bool backfilled;    /* the last write brought it readings of several clock values */

    bool in_dead_feed;         /* its silence is told by the fleet's alarm */
    uint32_t fed_steps;        /* closed by the last write */
    int64_t put_off_newest_us; /* its newest reading at put_off_us */

    uint8_t queued; /* enum rebuild_priority */
    bool replaying;
    GByteArray *arrivals; /* readings that came during the replay */
    GSList *waiters;
    char name[];
};

/* Someone who follows what happens. Neither call may change the site. */
struct audience {
    void (*hear)(void *data, const char *type, uint32_t fleet, uint32_t asset, const json_t *event);
    void (*hear_asset)(void *data, uint32_t fleet, uint32_t asset); /* its report has changed */
    void *data;
};

struct site {
    uv_loop_t *loop;
    struct mailbox *mailbox;
    struct store *store;
    struct pool *readers;  /* for queries */
    struct pool *helpers;  /* for what a write waits for: parsing, and replays */
    struct pool *replays;  /* at low priority */
    struct pool *analysts; /* at low priority, for questions about a whole fleet */
    GHashTable *fleets;    /* by name */
    GHashTable *fleets_by_id;
    GPtrArray *assets; /* by id, with holes */
    GArray *no_events;
    atomic_bool stopping;

    struct live *live;
    struct rebuild *rebuild;
    struct alarm_book *alarms;
    struct trainings *trainings;
    uv_timer_t tick;
    GPtrArray *audiences; /* struct audience, which their owners add and remove */
    GQueue fleet_changes; /* they take turns; the head is under way */
    GQueue rejections;    /* the latest, as JSON, newest first */
    uint64_t rejected;    /* lines and requests, since the start */

    uv_mutex_t catalog_mutex;
    GHashTable *catalog;
};

/* Opens the store and loads every fleet. Assets come alive by replay, after this has returned. */
struct site *site_open(uv_loop_t *loop, const char *directory, int64_t min_free_bytes,
                       GError **error);

/* Cuts replays short, runs the loop until all work is done, saves state, and frees. */
void site_close(struct site *site);

/* NULL if there is none; the error says what to do. */
struct fleet *site_fleet(const struct site *site, const char *name, GError **error);
struct fleet *site_fleet_by_id(const struct site *site, uint32_t id);
struct asset *site_asset(const struct site *site, uint32_t id);
struct asset *fleet_asset(const struct fleet *fleet, const char *name, GError **error);

/* When its newest reading was taken or, on a cycle clock, arrived. It must have a started track. */
int64_t asset_newest_us(const struct asset *asset);

/* `asset` is 0 for what concerns the whole fleet. */
void site_announce(const struct site *site, const char *type, uint32_t fleet, uint32_t asset,
                   const json_t *event);
void site_announce_asset(const struct site *site, uint32_t fleet, uint32_t asset);

/* Any thread: a new reference to the fleets' schemas by name, as they are now. */
GHashTable *site_catalog(struct site *site);

/* The rest is for fleet/ alone. */

/* Adds the fleet, or gives it new settings and a new pipeline. */
struct fleet *site_put_fleet(struct site *site, uint32_t id, const char *name,
                             const struct settings *settings, const struct pipeline *pipeline);
void site_remove_fleet(struct site *site, struct fleet *fleet);

struct asset *site_add_asset(struct site *site, struct fleet *fleet, uint32_t id, const char *name);
void site_remove_asset(struct site *site, struct asset *asset);
