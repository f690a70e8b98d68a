/* What handlers have in common: reading a request's arguments, and answering from a worker. */
#pragma once

#include "daemon/http/request.h"
#include "daemon/store/readings.h"

/* The fleet or the asset that the path names. */
struct fleet *argument_fleet(const struct request *request, GError **error);
struct asset *argument_asset(const struct request *request, GError **error);

/* The ids of the fleet and the asset that the query names; 0 where it names none. */
gboolean argument_scope(const struct request *request, uint32_t *fleet, uint32_t *asset,
                        GError **error);

/* A parameter of the path that is a whole number from 1. */
gboolean argument_id(const struct request *request, const char *name, int64_t *id, GError **error);

/* These leave the value as it is if the query does not have it. */
gboolean argument_count(const struct request *request, const char *name, size_t least, size_t most,
                        size_t *count, GError **error);
gboolean argument_number(const struct request *request, const char *name, double least,
                         double *number, GError **error);
gboolean argument_switch(const struct request *request, const char *name, gboolean *on,
                         GError **error);

/* The index of the query's value in the NULL-terminated `choices`. */
gboolean argument_choice(const struct request *request, const char *name,
                         const char *const choices[], size_t *index, GError **error);

/* From asset, run, from and to. It borrows from the request. */
gboolean argument_selection(const struct request *request, const struct schema *schema,
                            struct selection *selection, GError **error);

/* For requests where a misspelt argument would do harm: fails on any that is not in `known`. */
gboolean argument_only(const struct request *request, const char *const known[], GError **error);

/* The body as one JSON document. Any thread. */
json_t *argument_json(const struct request *request, GError **error);

/* A small body, which may be empty, as an object with none but the `known` keys, if those are
 * given. Its "comment", if any, is checked. */
json_t *argument_options(const struct request *request, const char *const known[], GError **error);

/* Runs on a worker, and returns the answer or NULL. A failure of the reader is reported for it. */
typedef json_t *question(struct store_reader *reader, void *state, GError **error);

/* Replies with what the question gives. `state` should be the request's. */
void answer_later(struct request *request, question *ask, void *state);

/* The same, once what the loop has written without waiting is on disk. */
void answer_after_writes(struct request *request, question *ask, void *state);

/* The same again for a long question, which waits its turn at low priority. */
void answer_at_leisure(struct request *request, question *ask, void *state);
