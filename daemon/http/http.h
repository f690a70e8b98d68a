/* The HTTP server: libmicrohttpd, driven from the site's loop. */
#pragma once

#include "daemon/config.h"
#include "daemon/fleet/site.h"

struct http;

const char *http_library_version(void);

/* Whether the address, the tokens and the TLS files will do. */
gboolean http_check(const struct config *config, GError **error);

struct http *http_start(struct site *site, const struct config *config, GError **error);

const char *http_url(const struct http *http);

/* Takes the tokens anew. On failure the old ones stay. */
gboolean http_reload(struct http *http, const struct config *config, GError **error);

/* Stops listening, runs the loop until the requests under way are answered, and frees. */
void http_stop(struct http *http);
