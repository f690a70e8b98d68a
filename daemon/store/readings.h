/* Writing and removing readings. */
#pragma once

#include "daemon/formats/batch.h"
#include "daemon/store/change.h"
#include "daemon/store/store.h"

/* Fixes each row's run, drops duplicates, and sets aside what is dated after `latest_clock`. */
gboolean store_add_readings(struct store *store, uint32_t fleet, const struct batch *batch,
                            int64_t received_us, int64_t latest_clock, struct change *change,
                            GError **error);

/* A part of a fleet's history. */
struct selection {
    const char *asset; /* NULL for all */
    uint32_t run;      /* RUN_UNSTATED for all */
    int64_t from, to;  /* clock values, both included */
};

/* Also removes the predictions issued for them, and an asset that is left with nothing. */
gboolean store_delete_readings(struct store *store, uint32_t fleet,
                               const struct selection *selection, struct change *change,
                               GError **error);

/* With its events. */
gboolean store_delete_asset(struct store *store, uint32_t fleet, const char *name,
                            struct change *change, GError **error);

/* Lets the selected readings count, be they dated in the future or beyond a jump of the counter. */
gboolean store_release_readings(struct store *store, uint32_t fleet,
                                const struct selection *selection, struct change *change,
                                GError **error);

struct future_reading {
    const char *asset;
    int64_t clock, received_us;
    const float *values;
    size_t width;
};

/* Visits the first `limit` of a fleet's readings that were set aside as dated in the future, and
 * returns how many it has in all. */
size_t store_list_future_readings(struct store_reader *reader, uint32_t fleet, size_t limit,
                                  void (*visit)(const struct future_reading *, void *context),
                                  void *context);
