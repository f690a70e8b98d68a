/* One request, as a handler sees it. All on the loop, except where noted.
 *
 * A handler fails, and the client gets a problem document; or it replies; or it returns TRUE and
 * replies later. Until the reply the request stays valid and unchanged, so a worker may read it. */
#pragma once

#include "daemon/fleet/site.h"
#include "daemon/tokens.h"

struct request;

typedef gboolean handler(struct request *request, GError **error);

struct site *request_site(const struct request *request);

/* Any thread. Decoded, valid UTF-8, and NULL if absent. `name` of a parameter is as in the route.
 */
const char *request_parameter(const struct request *request, const char *name);
const char *request_query(const struct request *request, const char *name);
GHashTable *request_queries(const struct request *request);

/* Any thread. Followed by a NUL; empty if there is none. */
const GString *request_body(const struct request *request);

/* NULL if absent. */
const char *request_header(const struct request *request, const char *name);

/* The name of the token that was shown; NULL if none are configured. */
const char *request_caller(const struct request *request);

/* That token's role, or admin. */
enum role request_role(const struct request *request);

/* Zeroed memory that lasts as long as the request. `clear`, unless NULL, is called on it then. */
void *request_state(struct request *request, size_t size, GDestroyNotify clear);

/* Adds a header to the reply that follows. */
void reply_header(struct request *request, const char *name, const char *value);

/* These take the body, which may be NULL. */
void reply_text(struct request *request, unsigned status, const char *type, GString *body);
void reply_bytes(struct request *request, unsigned status, const char *type, GBytes *body);
void reply_json(struct request *request, unsigned status, json_t *body);

/* application/problem+json, with the error's code as its status. */
void reply_error(struct request *request, const GError *error);

/* A reply that is written piece by piece. */
struct stream {
    /* All that was written has been taken: write more, now or later. Never called again before
     * that. */
    void (*drained)(void *data);
    /* The daemon is stopping: end the reply, now or with the piece that is under way. May be NULL
     * if `drained` is always followed by a write soon. */
    void (*stopping)(void *data);
    void *data;
};

/* The request lasts at least until the write that `drained` asks for; after that, until the `clear`
 * of its state is called. */
void reply_stream(struct request *request, const char *type, const struct stream *stream);
void reply_write(struct request *request, const char *bytes, size_t size);

/* `whole` is FALSE to break the connection, so that the client does not take a part for all. */
void reply_end(struct request *request, gboolean whole);
