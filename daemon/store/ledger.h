/* What the store keeps in memory, for store/ alone: every asset, with its part of the journal
 * sorted into a tail. The writer holds the mutex while it changes any of it. */
#pragma once

#include <uv.h>

#include "daemon/formats/schema.h"
#include "daemon/store/records.h"
#include "daemon/store/sql.h"

struct stored_fleet {
    uint32_t id;
    struct schema *schema;
    GHashTable *assets; /* by name */
};

struct tail {
    struct records records;
    GTree *strays; /* what the write at hand brings out of order, until ledger_settle */
};

struct stored_asset {
    uint32_t id;
    struct stored_fleet *fleet;
    char *name;
    GArray *runs;             /* struct run */
    GArray *events;           /* struct event, sorted; NULL for none. Replaced, never changed. */
    uint64_t events_revision; /* the write that last replaced them */
    struct tail tails[SERIES_COUNT];
    int64_t heard_us;
    uint64_t sealed;    /* the revision that its chunks are complete to */
    uint64_t touched;   /* the last revision that changed anything of it */
    uint64_t rewritten; /* the last revision that changed its past */
};

struct ledger {
    struct sql *sql;    /* the writer's connection */
    GHashTable *fleets; /* by id */
    GPtrArray *assets;  /* by id, with holes */
    size_t asset_count;
    uint64_t revision;    /* counts writes; the one at hand has this number */
    uint64_t committed;   /* the last revision on disk */
    GPtrArray *unsettled; /* assets that have strays or an oversized tail */

    /* The journal as a whole: how much was added since a sweep last began, and that sweep. */
    size_t journal_bytes;
    uint64_t sweep_revision; /* 0 while there is none */
    uint32_t sweep_asset;

    uv_mutex_t mutex;
    uv_cond_t changed; /* a commit has ended, or a reader has stopped waiting for it */
    int waiting_readers;
};

struct store;
struct ledger *store_ledger(struct store *store);

struct store_reader {
    struct ledger *ledger;
    struct sql *sql;
};

void ledger_init(struct ledger *ledger, struct sql *sql);
void ledger_destroy(struct ledger *ledger);

/* Forgets everything and reads it from the database: at the start, and after a failed commit. */
void ledger_load(struct ledger *ledger);

struct stored_fleet *ledger_fleet(const struct ledger *ledger, uint32_t id, GError **error);
struct stored_fleet *ledger_add_fleet(struct ledger *ledger, uint32_t id,
                                      const struct schema *schema);
void ledger_remove_fleet(struct ledger *ledger, struct stored_fleet *fleet);

/* NULL if there is none. */
struct stored_asset *ledger_asset(const struct ledger *ledger, uint32_t id);
struct stored_asset *ledger_add_asset(struct ledger *ledger, struct stored_fleet *fleet,
                                      uint32_t id, const char *name);
void ledger_remove_asset(struct ledger *ledger, struct stored_asset *asset);

/* For readers: locks the ledger and returns the asset, if any, once all that it holds is on disk.
 * With the id 0, it waits until everything is. */
const struct stored_asset *ledger_lock_asset(struct ledger *ledger, uint32_t id);
void ledger_unlock(struct ledger *ledger);

/* Reads the asset's events anew. */
void ledger_load_events(struct ledger *ledger, struct stored_asset *asset);

/* The asset's past changes from a position on, so state saved from there on is void. */
void ledger_rewrite(struct ledger *ledger, struct stored_asset *asset, struct position from);

/* The position of the asset's last reading, or POSITION_FIRST. */
struct position stored_asset_last(const struct stored_asset *asset);
