/* The records that are kept as whole JSON documents: trainings, decisions on models, the audit log.
 * Lists come newest first, as new arrays, and each document in them has its "id". */
#pragma once

#include "daemon/formats/json.h"
#include "daemon/store/store.h"

/* Adds it if `id` is 0. Returns the id, or 0 if the fleet is gone. */
int64_t store_save_training(struct store *store, uint32_t fleet, int64_t id, const char *document);

/* Marks those that were queued or running as failed: at the start. */
void store_fail_trainings(struct store *store, const char *reason);

/* `id` is 0 for any. */
json_t *store_list_trainings(struct store_reader *reader, uint32_t fleet, int64_t id, size_t limit);

void store_add_decision(struct store *store, uint32_t fleet, const char *document);
json_t *store_list_decisions(struct store_reader *reader, uint32_t fleet, size_t limit);

/* The version that was active before the fleet's active one was first put in its place; or 0. */
uint32_t store_previous_model(struct store_reader *reader, uint32_t fleet, uint32_t active);

int64_t store_add_audit(struct store *store, const char *document);

/* The document is checked, since the id of a commit that failed is given again. */
void store_end_audit(struct store *store, int64_t id, const char *document, unsigned status);

/* Those with an id below `before`. */
json_t *store_list_audit(struct store_reader *reader, int64_t before, size_t limit);
