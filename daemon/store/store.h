/* The data directory: one SQLite database, written by one thread.
 *
 * The writer takes every write that is waiting, runs them in one transaction, syncs it, and only
 * then reports each to the loop, in order. It is also the only connection that checkpoints, since
 * SQLite before 3.51.3 can lose commits when two do. Functions that take the store itself run
 * inside a write; those that take a reader run on that reader's thread, and see only what has been
 * committed. */
#pragma once

#include <stdint.h>

#include "daemon/error.h"
#include "daemon/jobs/mailbox.h"

struct store;
struct store_reader;

const char *store_library_version(void);

/* Creates the directory if need be, locks it, migrates and recovers, and starts the writer.
 * Writes are refused while the disk has less than `min_free_bytes` left. */
struct store *store_open(const char *directory, int64_t min_free_bytes, struct mailbox *mailbox,
                         GError **error);

/* Finishes the writes that are waiting. Close the readers first. */
void store_close(struct store *store);

enum write_kind {
    WRITE_REQUEST, /* refused when the queue or the disk is full */
    WRITE_VITAL,   /* frees space, or is too small to refuse */
    WRITE_NOTE,    /* nobody waits for it: it goes with the next commit, within a second */
};

struct store_write {
    enum write_kind kind;
    /* On the writer. It may refuse, but only before it has changed anything. A failure of the
     * database itself needs no check: it fails every write of the transaction. May be NULL, to
     * wait for those before it. */
    gboolean (*apply)(struct store *store, void *data, GError **error);
    completion *done; /* on the loop, and never from inside store_submit; may be NULL */
    void *data;
    size_t bytes; /* the memory that it holds while it waits */
};

/* Any thread. */
void store_submit(struct store *store, const struct store_write *write);

/* For workers that produce notes: waits while the writer is far behind. */
void store_wait_for_room(struct store *store);

/* Any thread. */
struct store_health {
    gboolean idle;      /* every write has been handed back to the loop */
    gboolean disk_full; /* writes are being refused for lack of space */
    size_t queued_bytes;
    uint64_t commits;
    uint64_t rounds; /* groups of writes dealt with, committed or not */
    int64_t database_bytes, log_bytes, free_bytes; /* as of the last second or so */
};

struct store_health store_health(struct store *store);

struct store_reader *store_reader_open(struct store *store, GError **error);
void store_reader_close(struct store_reader *reader);

/* A reader's failures stick, and make its later reads find nothing. This reports and clears them.
 */
gboolean store_reader_check(struct store_reader *reader, GError **error);
