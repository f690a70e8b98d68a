/* Fleets, their models, and the names of their assets. */
#pragma once

#include "daemon/formats/schema.h"
#include "daemon/store/store.h"

struct fleet_row {
    uint32_t id; /* 0 for one that is not stored yet */
    const char *name;
    const char *settings; /* JSON */
    uint32_t active_model;
};

/* Creates or updates the fleet, and fills in its id. Refuses a schema under which the readings that
 * it has would change their meaning. */
gboolean store_save_fleet(struct store *store, struct fleet_row *row, const struct schema *schema,
                          GError **error);

/* With all its models, readings and events. */
gboolean store_delete_fleet(struct store *store, uint32_t id, GError **error);

/* The version that the fleet's next model will have. */
uint32_t store_next_model(struct store_reader *reader, uint32_t fleet);

/* When its newest model was added; 0 if it has none. */
int64_t store_newest_model_time(struct store_reader *reader, uint32_t fleet);

size_t store_count_fleets(struct store_reader *reader);

void store_add_model(struct store *store, uint32_t fleet, uint32_t version, GBytes *file,
                     const char *description);

/* The rows are only lent to `visit`, which may use the reader. It stops the list with FALSE. */
gboolean store_list_fleets(struct store_reader *reader,
                           gboolean (*visit)(const struct fleet_row *, void *context, GError **),
                           void *context, GError **error);

struct asset_row {
    uint32_t id, fleet;
    const char *name;
    int64_t heard_us; /* when its last reading arrived */
};

/* Holds up the writer: for start-up. */
void store_list_assets(struct store_reader *reader,
                       void (*visit)(const struct asset_row *, void *context), void *context);

struct listed_asset {
    uint32_t id;
    char *name;
    struct position last; /* of its readings */
};

/* A fleet's assets, or the one of that name, in natural order of their names. */
GArray *store_find_assets(struct store_reader *reader, uint32_t fleet, const char *name);

GBytes *store_read_model(struct store_reader *reader, uint32_t fleet, uint32_t version,
                         GError **error);

/* A new array: each model's description with its "version" and "created", oldest first. */
json_t *store_list_models(struct store_reader *reader, uint32_t fleet);
