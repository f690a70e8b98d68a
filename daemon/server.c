#include "daemon/server.h"

#include <signal.h>
#include <systemd/sd-daemon.h>

#include "daemon/fleet/alarm_book.h"
#include "daemon/fleet/ingest.h"
#include "daemon/http/http.h"
#include "daemon/log.h"
#include "daemon/notify/notifier.h"

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct server {
    const struct config *config;
    uv_loop_t loop;
    uv_signal_t signals[G_N_ELEMENTS(handled_signals)];
    uv_timer_t watchdog;
    uint64_t commits_seen;
    gboolean interrupted;
    struct site *site;
    struct notifier *notifier;
    struct http *http;
    struct mqtt *mqtt;
};

gboolean server_check(const struct config *config, GError **error)
{
    return http_check(config, error) && notifier_check(config, error) &&
           (!config->mqtt.host || mqtt_check(&config->mqtt, error));
}

/* On a worker, since it may wait for a name lookup. */
static gboolean join_notifier(G_GNUC_UNUSED struct store_reader *reader, void *notifier,
                              G_GNUC_UNUSED GError **error)
{
    notifier_stop(notifier);
    return TRUE;
}

static gboolean start_notifier(struct server *server, const struct config *config, GError **error)
{
    struct alarm_book *book = server->site->alarms;
    if (server->notifier)
        pool_submit(server->site->readers, join_notifier, NULL, server->notifier);
    server->notifier = notifier_start(server->site->store, config, error);
    g_strfreev(book->targets);
    book->targets = server->notifier ? notifier_targets(server->notifier) : NULL;
    book->queued = server->notifier ? notifier_wake : NULL;
    book->queued_data = server->notifier;
    return server->notifier != NULL;
}

static GHashTable *give_catalog(void *site)
{
    return site_catalog(site);
}

static gboolean commit_messages(void *site, struct intake *intake, GError **error)
{
    g_autoptr(intake_auto) taken = intake;
    return ingest_and_wait(site, taken, "mqtt", error);
}

static gboolean start_mqtt(struct server *server, GError **error)
{
    const struct mqtt_sink sink = {
        .catalog = give_catalog, .commit = commit_messages, .context = server->site};
    return !server->config->mqtt.host ||
           (server->mqtt = mqtt_start(&server->config->mqtt, &sink, error));
}

static gboolean join_mqtt(G_GNUC_UNUSED struct store_reader *reader, void *data,
                          G_GNUC_UNUSED GError **error)
{
    mqtt_stop(((struct server *)data)->mqtt);
    return TRUE;
}

static void mqtt_joined(void *data, G_GNUC_UNUSED const GError *error)
{
    ((struct server *)data)->mqtt = NULL;
}

/* On a worker, since its last commit needs the loop. */
static void stop_mqtt(struct server *server)
{
    if (server->mqtt)
        pool_submit(server->site->readers, join_mqtt, mqtt_joined, server);
    while (server->mqtt)
        uv_run(&server->loop, UV_RUN_ONCE);
}

static void reload(struct server *server)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(config_auto) config = config_from(&server->config->source, &error);
    if (!config || !server_check(config, &error) || !http_reload(server->http, config, &error))
        log_error("keeping the old settings: %s", error->message);
    else if (!start_notifier(server, config, &error))
        log_error("notifications have stopped: %s", error->message);
    else
        log_info("reloaded tokens and receivers; other settings take a restart");
}

static void interrupt(void *data)
{
    struct server *server = data;
    server->interrupted = TRUE;
}

static void take_signal(uv_signal_t *handle, int number)
{
    struct server *server = handle->data;
    if (number != SIGHUP || !server->config->reloadable)
        interrupt(server);
    else if (server->http && !server->site->stopping)
        reload(server);
}

/* The loop is alive if this runs. The writer is if it has nothing to do, or is getting on. */
static void feed_watchdog(uv_timer_t *timer)
{
    struct server *server = timer->data;
    const struct store_health health = store_health(server->site->store);
    if (health.idle || health.rounds != server->commits_seen)
        sd_notify(0, "WATCHDOG=1");
    server->commits_seen = health.rounds;
}

static void report_ready(struct server *server)
{
    uint64_t watchdog_us = 0;
    if (sd_watchdog_enabled(0, &watchdog_us) > 0)
        uv_timer_start(&server->watchdog, feed_watchdog, 0, MAX(watchdog_us / 4000, 1));
    sd_notifyf(0, "READY=1\nSTATUS=listening on %s", http_url(server->http));
}

struct server *server_start(const struct config *config, GError **error)
{
    signal(SIGPIPE, SIG_IGN);
    struct server *server = g_new0(struct server, 1);
    server->config = config;
    uv_loop_init(&server->loop);
    uv_timer_init(&server->loop, &server->watchdog);
    server->watchdog.data = server;
    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++) {
        uv_signal_init(&server->loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], take_signal, handled_signals[i]);
    }
    if ((server->site = site_open(&server->loop, config->data,
                                  (int64_t)config->min_free_megabytes << 20, error)) &&
        start_notifier(server, config, error) &&
        (server->http = http_start(server->site, config, error)) && start_mqtt(server, error)) {
        report_ready(server);
        return server;
    }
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
    server->interrupted = FALSE;
}

void server_interrupt(struct server *server)
{
    mailbox_post(server->site->mailbox, interrupt, server);
}

void server_stop(struct server *server)
{
    sd_notify(0, "STOPPING=1");
    uv_close((uv_handle_t *)&server->watchdog, NULL);
    if (server->site) {
        server->site->stopping = true;
        http_stop(g_steal_pointer(&server->http));
        stop_mqtt(server);
        server->site->alarms->queued = NULL;
        notifier_stop(server->notifier);
        site_close(server->site);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++)
        uv_close((uv_handle_t *)&server->signals[i], NULL);
    uv_run(&server->loop, UV_RUN_NOWAIT);
    if (uv_loop_close(&server->loop) != 0)
        g_critical("a handle was left open");
    g_free(server);
}
