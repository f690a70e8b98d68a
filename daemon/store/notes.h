/* What live state writes about itself: predictions as issued, and checkpoints. Nobody waits for
 * them, since replay makes up for any that a crash loses. One thread uses a notes at a time. */
#pragma once

#include "daemon/store/records.h"
#include "daemon/store/store.h"

struct notes;

struct notes *notes_new(struct store *store);

/* Hands what has gathered to the writer. */
void notes_submit(struct notes *notes);

/* Submits, and frees. */
void notes_close(struct notes *notes);

/* How much has gathered. */
size_t notes_bytes(const struct notes *notes);

void notes_add_issued(struct notes *notes, uint32_t asset, struct position at, uint32_t flags,
                      const struct issued *issued);

struct checkpoint {
    uint32_t asset;
    struct position at; /* of the newest reading that it includes */
    uint64_t revision;  /* it is dropped if a later write has changed the asset's past */
    int64_t pipeline;
    gboolean lasting; /* otherwise the asset's next checkpoint replaces it */
    GBytes *state;
};

/* Takes the state. */
void notes_add_checkpoint(struct notes *notes, const struct checkpoint *checkpoint);

/* The state in the asset's last checkpoint before a position, or in the one `skip` earlier still.
 * NULL if there is none. */
GBytes *store_find_checkpoint(struct store_reader *reader, uint32_t asset, int64_t pipeline,
                              struct position before, unsigned skip);
