/* Where every transport hands in its readings. */
#pragma once

#include "daemon/fleet/site.h"
#include "daemon/formats/payload.h"

/* Both arguments are only lent. */
typedef void ingest_done(void *data, const struct fleet_counts *counts, const GError *error);

/* On the loop. Stores each batch and notes the rejected lines; `source` names the transport. The
 * intake must last until `done`, which may be called at once. */
void ingest_submit(struct site *site, const struct intake *intake, const char *source,
                   ingest_done *done, void *data);

/* The same from any other thread, which waits until the readings are on disk. */
gboolean ingest_and_wait(struct site *site, const struct intake *intake, const char *source,
                         GError **error);

/* Adds to the list of the latest rejections. `fleet` and `text` may be NULL, and `line` 0. */
void ingest_note_rejection(struct site *site, const char *source,
                           const struct rejection *rejection);
