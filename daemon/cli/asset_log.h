/* One asset's rows and events from files, kept in memory: the offline commands' stand-in for the
 * daemon's store. */
#pragma once

#include "daemon/cli/dataset.h"
#include "daemon/formats/table.h"

/* The name and the rules must outlive the log. */
struct asset_log *asset_log_new(const char *name, const struct step_rules *rules);
void asset_log_free(struct asset_log *log);

/* In file order, which decides the runs. */
void asset_log_add_row(struct asset_log *log, const struct table_row *row);
void asset_log_add_event(struct asset_log *log, const struct event *event);

/* Rows that something befell, over any number of assets, and the first of them. */
struct mishap {
    size_t count;
    const char *asset;
    int64_t clock;
};

void mishap_count(struct mishap *mishap, const char *asset, int64_t clock);

struct mishaps {
    struct mishap jumps;    /* set aside as wild leaps of the counter */
    struct mishap lapses;   /* see step_lapses */
    struct mishap replaced; /* gave other values for a position than an earlier row */
};

/* Appends a struct life_origin for each of the asset's lives. Call it once. */
gboolean asset_log_record(struct asset_log *log, GArray *origins, struct mishaps *mishaps,
                          GError **error);
