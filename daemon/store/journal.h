/* The way of a record to disk, for store/ alone.
 *
 * Writing each asset's records into place would dirty a page for each asset in each commit. So a
 * commit appends one row to the journal, and its records wait in their assets' tails. When the
 * journal has grown large, a sweep seals the tails into chunks, a few with each commit, and then
 * drops the journal up to where it began. */
#pragma once

#include "daemon/store/ledger.h"

/* Adds a record, of its tail's width, to the tail. End each write with journal_settle. */
void journal_put(struct ledger *ledger, struct stored_asset *asset, enum series series,
                 const struct record *record);

/* The record that the tail holds at a position, or NULL. */
struct record *journal_find(const struct stored_asset *asset, enum series series,
                            struct position at);

/* Writes the row for the entries that were put, as the revision at hand. */
void journal_append(struct ledger *ledger, enum series series, size_t width,
                    const GByteArray *entries, int64_t received_us);

/* Sorts in what was put out of order, and seals the tails that have grown large. */
void journal_settle(struct ledger *ledger);

/* Moves the asset's tails into chunks. */
void journal_seal(struct ledger *ledger, struct stored_asset *asset);

/* Goes on with the sweep, or begins one if it is due. `written` is what this commit has added. */
void journal_sweep(struct ledger *ledger, size_t written);

/* Fills the tails of a ledger that has just loaded its assets. */
void journal_recover(struct ledger *ledger);
