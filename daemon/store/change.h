/* What one write did to assets: all that live state needs in order to follow it. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct new_asset {
    uint32_t id;
    char *name;
};

/* Start from all zeros. An array is NULL where it would be empty. */
struct change {
    uint64_t revision;
    GArray *created;     /* struct new_asset */
    GArray *rewritten;   /* ids of assets whose history changed other than by `entries` */
    GArray *removed;     /* ids */
    GByteArray *entries; /* the readings stored, as journal entries, in order of arrival */
    size_t width;
    size_t stored, duplicates, set_aside, deleted; /* readings or events */
    size_t replaced; /* of the readings stored, those that changed a stored value */
    size_t new_runs; /* opened by a counter's restart, where no run was stated */
};

void change_clear(struct change *change);

/* The rest is for store/ alone. */

struct ledger;
struct stored_fleet;
struct stored_asset;

/* Fails unless the daemon has room for that many more assets. */
gboolean change_check_room(const struct ledger *ledger, size_t new_assets, GError **error);

/* The fleet's asset of that name, created if need be. NULL only if the database has failed. */
struct stored_asset *change_asset(struct change *change, struct ledger *ledger,
                                  struct stored_fleet *fleet, const char *name);

void change_mark_rewritten(struct change *change, const struct stored_asset *asset);
void change_remove_asset(struct change *change, struct ledger *ledger, struct stored_asset *asset);
