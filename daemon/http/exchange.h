/* What http.c, which drives libmicrohttpd, shares with request.c, which serves the handlers. */
#pragma once

#include <microhttpd.h>

#include "daemon/http/request.h"
#include "daemon/http/routes.h"

struct http;

enum request_stage {
    REQUEST_ARRIVING,
    REQUEST_HANDLED, /* a handler has it */
    REQUEST_REPLIED, /* `response` waits to be queued */
    REQUEST_SENDING,
};

struct request {
    GList link; /* in the server's list */
    struct http *http;
    struct site *site;
    struct MHD_Connection *connection;
    enum request_stage stage;
    gboolean suspended;
    GError *error; /* found while it was arriving, when no reply can be given */

    const struct route *route;
    char *caller;
    enum role role;
    struct audit *audit; /* NULL unless it is to be recorded */
    struct route_parameters parameters;
    GHashTable *query; /* NULL if there is none */
    GString *body;
    size_t received; /* bytes of body, kept or not */

    void *state;
    GDestroyNotify clear_state;

    GPtrArray *headers; /* names and values, in turn */
    unsigned status;
    struct MHD_Response *response;

    struct stream stream;
    GString *unsent;
    size_t sent; /* of `unsent` */
    enum {
        STREAM_OPEN,
        STREAM_ASKED,
        STREAM_ENDED,
        STREAM_BROKEN
    } flow;
};

/* Has libmicrohttpd look at a request again. It does not wake by itself. */
void http_resume(struct request *request);

/* Only from inside a callback of libmicrohttpd's for that request. */
void http_suspend(struct request *request);

/* Requests answered since the start, by the hundreds of their status. */
#define STATUS_CLASSES 6
const uint64_t *http_answers(const struct request *request);

void request_free(struct request *request);
