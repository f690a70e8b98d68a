#include "daemon/server.h"

#include <signal.h>

#include "daemon/fleet/site.h"
#include "daemon/http/http.h"
#include "daemon/log.h"

static const int stop_signals[] = {SIGTERM, SIGINT};

struct server {
    uv_loop_t loop;
    uv_signal_t signals[G_N_ELEMENTS(stop_signals)];
    gboolean interrupted;
    struct site *site;
    struct http *http;
};

static void interrupt(void *data)
{
    struct server *server = data;
    server->interrupted = TRUE;
}

static void take_signal(uv_signal_t *handle, G_GNUC_UNUSED int number)
{
    interrupt(handle->data);
}

struct server *server_start(const struct config *config, GError **error)
{
    signal(SIGPIPE, SIG_IGN);
    struct server *server = g_new0(struct server, 1);
    uv_loop_init(&server->loop);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        uv_signal_init(&server->loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], take_signal, stop_signals[i]);
    }
    server->site =
        site_open(&server->loop, config->data, (int64_t)config->min_free_megabytes << 20, error);
    if (server->site && (server->http = http_start(server->site, config, error)))
        return server;
    server_stop(server);
    return NULL;
}

const char *server_url(const struct server *server)
{
    return http_url(server->http);
}

void server_run(struct server *server)
{
    while (!server->interrupted)
        uv_run(&server->loop, UV_RUN_ONCE);
}

void server_interrupt(struct server *server)
{
    mailbox_post(server->site->mailbox, interrupt, server);
}

void server_stop(struct server *server)
{
    if (server->site) {
        server->site->stopping = true;
        http_stop(server->http);
        site_close(server->site);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        uv_close((uv_handle_t *)&server->signals[i], NULL);
    uv_run(&server->loop, UV_RUN_NOWAIT);
    if (uv_loop_close(&server->loop) != 0)
        g_critical("a handle was left open");
    g_free(server);
}
