/* The daemon as a whole: start-up and teardown, in order. One thread runs it. */
#pragma once

#include "daemon/config.h"

struct server;

/* Whether the settings, and the files that they name, will do. It touches no data and no socket. */
gboolean server_check(const struct config *config, GError **error);

/* Returns once the data is recovered and the address is listened on. The config must outlive it. */
struct server *server_start(const struct config *config, GError **error);

/* Such as "http://127.0.0.1:8470", with the real port if 0 was asked for. */
const char *server_url(const struct server *server);

/* Serves until SIGTERM, SIGINT or server_interrupt, and may then be called again. SIGHUP reloads a
 * config that is reloadable, and otherwise stops it too. */
void server_run(struct server *server);

/* Any thread, until server_stop is called. */
void server_interrupt(struct server *server);

/* Answers the requests that have begun, saves, and frees. */
void server_stop(struct server *server);
