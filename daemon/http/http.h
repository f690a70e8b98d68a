/* The HTTP server: libmicrohttpd, driven from the site's loop. */
#pragma once

#include "daemon/config.h"
#include "daemon/fleet/site.h"

struct http;

struct http *http_start(struct site *site, const struct config *config, GError **error);

const char *http_url(const struct http *http);

/* Stops listening, runs the loop until the requests under way are answered, and frees. */
void http_stop(struct http *http);
