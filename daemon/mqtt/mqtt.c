/* A message is acknowledged only after its commit, so the broker delivers again whatever a crash
 * would lose. libmosquitto has no call for that: it queues the PUBACK before its message callback.
 * But a client marked as threaded sends nothing until mosquitto_loop_write (2.0.11 to 2.0.20), so
 * each round reads, commits, and only then writes; and after a failed commit the connection is
 * dropped with its queue. tests/system/mqtt.test.mjs pins this against a real broker. */
#include "daemon/mqtt/mqtt.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/error.h"
#include "daemon/log.h"
#include "daemon/mqtt/inbox.h"

#define KEEPALIVE_SECONDS 30
#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS 30000
#define STEADY_US (10 * G_USEC_PER_SEC)
#define PACKETS_PER_ROUND 4000
#define SUBSCRIPTION_REFUSED 0x80

/* Connecting blocks in the resolver and in connect(2), which nothing interrupts. */
enum phase {
    WORKING,
    CONNECTING,
    ABANDONED
};

struct mqtt {
    const struct mqtt_settings *settings;
    int port;
    struct inbox *inbox;
    pthread_t thread;
    int stop_event;
    atomic_int phase;

    /* The connection at hand. */
    size_t subscribed;
    gboolean delivered; /* the latest read brought a message */
    char *problem;      /* the first that the broker or the library told of */
    char *logged;       /* the latest problem in the log, which is not repeated */
};

static gboolean uses_tls(const struct mqtt_settings *settings)
{
    return settings->tls || settings->ca_file || settings->cert_file || settings->key_file;
}

static void note_problem(struct mqtt *mqtt, const char *problem)
{
    if (!mqtt->problem)
        mqtt->problem = g_strdup(problem);
}

static gboolean check(struct mqtt *mqtt, int status)
{
    if (status != MOSQ_ERR_SUCCESS)
        note_problem(mqtt,
                     status == MOSQ_ERR_ERRNO ? g_strerror(errno) : mosquitto_strerror(status));
    return status == MOSQ_ERR_SUCCESS;
}

static void on_log(G_GNUC_UNUSED struct mosquitto *client, void *mqtt, int level, const char *text)
{
    if (level == MOSQ_LOG_ERR)
        note_problem(mqtt, text);
}

static void on_connect(struct mosquitto *client, void *context, int refusal)
{
    struct mqtt *mqtt = context;
    if (refusal)
        note_problem(mqtt, mosquitto_connack_string(refusal));
    for (size_t i = 0; !refusal && inbox_filter(mqtt->inbox, i); i++)
        check(mqtt, mosquitto_subscribe(client, NULL, inbox_filter(mqtt->inbox, i), 1));
}

static void on_subscribe(G_GNUC_UNUSED struct mosquitto *client, void *context,
                         G_GNUC_UNUSED int id, int count, const int *granted)
{
    struct mqtt *mqtt = context;
    const char *filter = inbox_filter(mqtt->inbox, mqtt->subscribed++);
    if (!filter || count != 1)
        return;
    if (*granted == SUBSCRIPTION_REFUSED)
        log_error("mqtt: the broker refuses the topic %s; check its access rules", filter);
    else if (*granted == 0)
        log_warning("mqtt: the broker grants only QoS 0 on %s, so messages may be lost", filter);
    else
        log_info("mqtt: subscribed to %s at %s:%d", filter, mqtt->settings->host, mqtt->port);
    g_clear_pointer(&mqtt->logged, g_free);
}

static void on_message(G_GNUC_UNUSED struct mosquitto *client, void *context,
                       const struct mosquitto_message *message)
{
    struct mqtt *mqtt = context;
    inbox_add(mqtt->inbox, message, g_get_real_time());
    mqtt->delivered = TRUE;
}

/* Without a passphrase of ours, OpenSSL would ask for one on the terminal. */
static int no_passphrase(G_GNUC_UNUSED char *buffer, G_GNUC_UNUSED int size,
                         G_GNUC_UNUSED int writing, G_GNUC_UNUSED void *context)
{
    return 0;
}

static gboolean set_credentials(struct mosquitto *client, const struct mqtt_settings *settings,
                                GError **error)
{
    g_autofree char *password = NULL;
    if (settings->password_file &&
        !g_file_get_contents(settings->password_file, &password, NULL, error))
        return FALSE;
    if (password)
        password[strcspn(password, "\r\n")] = '\0';
    if (mosquitto_username_pw_set(client, settings->username, password) != MOSQ_ERR_SUCCESS)
        return fail(error, RULD_ERROR_INVALID, "the MQTT password needs a username, in UTF-8");
    if (!uses_tls(settings))
        return TRUE;
    if (!settings->ca_file && !settings->cert_file && !settings->key_file)
        return mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1) == MOSQ_ERR_SUCCESS ||
               fail(error, RULD_ERROR_INVALID, "this libmosquitto was built without TLS");
    return mosquitto_tls_set(client, settings->ca_file, settings->ca_file ? NULL : "/etc/ssl/certs",
                             settings->cert_file, settings->key_file,
                             no_passphrase) == MOSQ_ERR_SUCCESS ||
           fail(error, RULD_ERROR_INVALID,
                "MQTT's ca_file, cert_file and key_file must be readable, and the last two go "
                "together");
}

static struct mosquitto *new_client(struct mqtt *mqtt, GError **error)
{
    struct mosquitto *client = mosquitto_new(mqtt->settings->client_id ?: "ruld", false, mqtt);
    if (!client)
        return fail_null(error, RULD_ERROR_INVALID, "MQTT's client_id must be a name in UTF-8");
    mosquitto_threaded_set(client, true);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_log_callback_set(client, on_log);
    mosquitto_connect_callback_set(client, on_connect);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_message_callback_set(client, on_message);
    if (set_credentials(client, mqtt->settings, error))
        return client;
    mosquitto_destroy(client);
    return NULL;
}

/* Waits for the socket, which may be -1. FALSE once we are told to stop. */
static gboolean wait_for(const struct mqtt *mqtt, int socket, gboolean writing, int timeout_ms)
{
    struct pollfd watched[] = {{.fd = mqtt->stop_event, .events = POLLIN},
                               {.fd = socket, .events = POLLIN | (writing ? POLLOUT : 0)}};
    return poll(watched, G_N_ELEMENTS(watched), timeout_ms) <= 0 || !watched[0].revents;
}

/* Reads until the socket has no more. A call reads about one packet, and TLS may hold further ones
 * where poll does not see them. EAGAIN beside a message means nothing: it comes from the library's
 * wake-up socket, which only its own loop would empty. */
static gboolean read_packets(struct mqtt *mqtt, struct mosquitto *client, gboolean *drained)
{
    *drained = FALSE;
    for (int i = 0; i < PACKETS_PER_ROUND && !*drained && !inbox_is_full(mqtt->inbox); i++) {
        errno = 0;
        mqtt->delivered = FALSE;
        if (!check(mqtt, mosquitto_loop_read(client, 1)))
            return FALSE;
        *drained = errno == EAGAIN && !mqtt->delivered;
    }
    return TRUE;
}

/* Returns when the connection has failed, or FALSE when we are told to stop. */
static gboolean converse(struct mqtt *mqtt, struct mosquitto *client)
{
    gboolean drained = TRUE;
    while (wait_for(mqtt, mosquitto_socket(client), mosquitto_want_write(client),
                    drained ? 1000 : 0)) {
        const gboolean alive = read_packets(mqtt, client, &drained);
        g_autoptr(GError) error = NULL;
        if (!inbox_commit(mqtt->inbox, &error))
            note_problem(mqtt, error->message);
        if (error || !alive || !check(mqtt, mosquitto_loop_misc(client)) ||
            !check(mqtt, mosquitto_loop_write(client, 1)))
            return TRUE;
    }
    mosquitto_disconnect(client);
    mosquitto_loop_write(client, 1);
    return FALSE;
}

static gboolean connect_once(struct mqtt *mqtt)
{
    g_autoptr(GError) error = NULL;
    struct mosquitto *client = new_client(mqtt, &error);
    if (!client) {
        note_problem(mqtt, error->message);
        return TRUE;
    }
    mqtt->subscribed = 0;
    g_autofree char *host = g_strdup(mqtt->settings->host);
    mqtt->phase = CONNECTING;
    const gboolean connected =
        check(mqtt, mosquitto_connect(client, host, mqtt->port, KEEPALIVE_SECONDS));
    const gboolean going_on = atomic_exchange(&mqtt->phase, WORKING) != ABANDONED &&
                              (!connected || converse(mqtt, client));
    mosquitto_destroy(client);
    return going_on;
}

static void *work(void *context)
{
    struct mqtt *mqtt = context;
    for (int pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN(pause_ms * 2, LONGEST_PAUSE_MS)) {
        const gint64 start_us = g_get_monotonic_time();
        if (!connect_once(mqtt))
            return NULL;
        if (mqtt->subscribed && g_get_monotonic_time() - start_us > STEADY_US)
            pause_ms = FIRST_PAUSE_MS;
        if (g_strcmp0(mqtt->problem, mqtt->logged) != 0)
            log_warning("mqtt: no connection to %s:%d, and trying again: %s", mqtt->settings->host,
                        mqtt->port, mqtt->problem);
        g_free(mqtt->logged);
        mqtt->logged = g_steal_pointer(&mqtt->problem);
        if (!wait_for(mqtt, -1, FALSE, pause_ms))
            return NULL;
    }
}

static void mqtt_free(struct mqtt *mqtt)
{
    if (mqtt->stop_event >= 0)
        close(mqtt->stop_event);
    inbox_free(mqtt->inbox);
    g_free(mqtt->problem);
    g_free(mqtt->logged);
    g_free(mqtt);
    mosquitto_lib_cleanup();
}

/* A client whose settings are sound, without its thread. */
static struct mqtt *prepare(const struct mqtt_settings *settings, const struct mqtt_sink *sink,
                            GError **error)
{
    struct inbox *inbox = inbox_new(settings->topics, sink, error);
    if (!inbox)
        return NULL;
    mosquitto_lib_init();
    const int usual_port = uses_tls(settings) ? 8883 : 1883;
    struct mqtt *mqtt = g_new(struct mqtt, 1);
    *mqtt = (struct mqtt){.settings = settings,
                          .port = settings->port ? settings->port : usual_port,
                          .inbox = inbox,
                          .stop_event = eventfd(0, EFD_CLOEXEC)};
    struct mosquitto *trial = new_client(mqtt, error);
    if (!trial) {
        mqtt_free(mqtt);
        return NULL;
    }
    mosquitto_destroy(trial);
    return mqtt;
}

gboolean mqtt_check(const struct mqtt_settings *settings, GError **error)
{
    struct mqtt *mqtt = prepare(settings, &(struct mqtt_sink){0}, error);
    if (!mqtt)
        return FALSE;
    mqtt_free(mqtt);
    return TRUE;
}

struct mqtt *mqtt_start(const struct mqtt_settings *settings, const struct mqtt_sink *sink,
                        GError **error)
{
    struct mqtt *mqtt = prepare(settings, sink, error);
    if (!mqtt || (mqtt->stop_event >= 0 && pthread_create(&mqtt->thread, NULL, work, mqtt) == 0))
        return mqtt;
    mqtt_free(mqtt);
    return fail_null(error, RULD_ERROR_FAILED, "cannot start the MQTT thread");
}

void mqtt_stop(struct mqtt *mqtt)
{
    if (!mqtt)
        return;
    eventfd_write(mqtt->stop_event, 1);
    for (;;) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec++;
        if (pthread_timedjoin_np(mqtt->thread, NULL, &deadline) == 0)
            break;
        /* A thread that is stuck connecting will touch nothing but its own state, so it keeps that.
         */
        int stuck = CONNECTING;
        if (atomic_compare_exchange_strong(&mqtt->phase, &stuck, ABANDONED)) {
            pthread_detach(mqtt->thread);
            return;
        }
    }
    mqtt_free(mqtt);
}
