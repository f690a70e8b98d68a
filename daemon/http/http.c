/* libmicrohttpd runs without threads of its own: the loop watches its epoll descriptor, and a pump
 * runs it. A connection whose answer is not ready is suspended. */
#include "daemon/http/http.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/http/access.h"
#include "daemon/http/audit.h"
#include "daemon/http/entrance.h"
#include "daemon/http/exchange.h"
#include "daemon/limits.h"

#define BODIES_BYTES ((size_t)256 << 20) /* held for all requests together */
#define DRAIN_BYTES                                                                                \
    (2 * LIMIT_BODY_BYTES) /* read of a refused body, so the client sees the answer */
#define OTHER_DESCRIPTORS 128
#define TICK_MS 1000
#define STOP_GRACE_MS 5000 /* for clients that are slow to send or to read */

struct http {
    struct site *site;
    struct MHD_Daemon *daemon;
    struct entrance entrance;
    uint64_t answers[STATUS_CLASSES];
    uint64_t request_timeout_ms;
    uv_poll_t poll;
    uv_timer_t timeout;
    uv_timer_t tick;
    uv_idle_t again;
    GQueue requests;
    GQueue peers;
    size_t body_bytes;
    gboolean stopping;
};

/* A connection, and since when the next request has been awaited on it. */
struct peer {
    GList link;
    int socket;
    uint64_t waiting_since_ms; /* 0 while a request is being answered */
};

static void pump(struct http *http);

static void pump_again(uv_idle_t *again)
{
    pump(again->data);
}

static void pump_on_timeout(uv_timer_t *timeout)
{
    pump(timeout->data);
}

static void pump_on_events(uv_poll_t *poll, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    pump(poll->data);
}

static unsigned connection_count(struct http *http)
{
    return MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
}

static void pump(struct http *http)
{
    uv_idle_stop(&http->again);
    const unsigned before = connection_count(http);
    MHD_run(http->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    const gboolean timed = MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES;
    /* libmicrohttpd 0.9.75 stops listening at its connection limit, and starts again only in the
     * run after the one that closed some. Tested in connections.test.mjs. */
    if ((timed && wait_ms == 0) || connection_count(http) < before)
        uv_idle_start(&http->again, pump_again);
    else if (timed)
        uv_timer_start(&http->timeout, pump_on_timeout, wait_ms, 0);
}

void http_suspend(struct request *request)
{
    request->suspended = TRUE;
    MHD_suspend_connection(request->connection);
}

void http_resume(struct request *request)
{
    if (!request->suspended)
        return;
    request->suspended = FALSE;
    MHD_resume_connection(request->connection);
    uv_idle_start(&request->http->again, pump_again);
}

/* libmicrohttpd's own timeout counts only idleness, which a byte now and then defeats. */
static void tick(uv_timer_t *timer)
{
    struct http *http = timer->data;
    for (const GList *link = http->peers.head; link; link = link->next) {
        const struct peer *peer = link->data;
        if (peer->waiting_since_ms &&
            uv_now(timer->loop) - peer->waiting_since_ms > http->request_timeout_ms)
            shutdown(peer->socket, SHUT_RDWR);
    }
    pump(http);
}

static void follow_connection(void *data, struct MHD_Connection *connection, void **context,
                              enum MHD_ConnectionNotificationCode code)
{
    struct http *http = data;
    struct peer *peer = *context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_queue_unlink(&http->peers, &peer->link);
        g_free(peer);
        return;
    }
    peer = *context = g_new(struct peer, 1);
    *peer = (struct peer){
        .link.data = peer,
        .socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .waiting_since_ms = uv_now(http->site->loop),
    };
    g_queue_push_tail_link(&http->peers, &peer->link);
}

static struct peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* Decoding before routing would turn %2F into a separator, and cut the path at %00. */
static size_t leave_escaped(G_GNUC_UNUSED void *data,
                            G_GNUC_UNUSED struct MHD_Connection *connection, char *text)
{
    return strlen(text);
}

static enum MHD_Result take_query(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                  const char *key, const char *value)
{
    struct request *request = data;
    g_autofree char *name = route_decode(key, NULL, &request->error);
    char *text = name ? route_decode(value ? value : "", NULL, &request->error) : NULL;
    if (!text)
        return MHD_NO;
    if (!request->query)
        request->query = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (g_hash_table_insert(request->query, g_strdup(name), text))
        return MHD_YES;
    g_set_error(&request->error, RULD_ERROR, RULD_ERROR_INVALID,
                "the query gives \"%s\" twice; give it once", name);
    return MHD_NO;
}

static void refuse_size(struct request *request)
{
    g_set_error(&request->error, RULD_ERROR, RULD_ERROR_TOO_LARGE,
                "a request's body may be %zu MiB at most; split it, as `ruld import` does",
                LIMIT_BODY_BYTES >> 20);
}

static void drop_body(struct request *request)
{
    if (!request->body)
        return;
    request->http->body_bytes -= request->body->len;
    g_string_free(g_steal_pointer(&request->body), TRUE);
}

static void take_body(struct request *request, const char *bytes, size_t size)
{
    struct http *http = request->http;
    request->received += size;
    if (!request->error && request->received > LIMIT_BODY_BYTES)
        refuse_size(request);
    if (!request->error && http->body_bytes + size > BODIES_BYTES)
        g_set_error(&request->error, RULD_ERROR, RULD_ERROR_BUSY,
                    "too many large requests are under way; send this again shortly");
    if (request->error) {
        drop_body(request);
        return;
    }
    if (!request->body)
        request->body = g_string_sized_new(size);
    g_string_append_len(request->body, bytes, (gssize)size);
    http->body_bytes += size;
}

static struct request *begin_request(struct http *http, struct MHD_Connection *connection,
                                     const char *method, const char *path)
{
    struct request *request = g_new(struct request, 1);
    *request = (struct request){
        .link.data = request, .http = http, .site = http->site, .connection = connection};
    g_queue_push_tail_link(&http->requests, &request->link);
    if (http->stopping) {
        g_set_error(&request->error, RULD_ERROR, RULD_ERROR_BUSY, "the daemon is stopping");
        return request;
    }
    g_autofree char *allowed = NULL;
    request->route = route_find(method, path, &request->parameters, &allowed, &request->error);
    if (allowed)
        reply_header(request, MHD_HTTP_HEADER_ALLOW, allowed);
    const struct token *token = NULL;
    if (request->route &&
        access_check(request, request->route, http->entrance.tokens, &token, &request->error))
        MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_query, request);
    request->caller = token ? g_strdup(token->name) : NULL;
    request->role = token ? token->role : ROLE_ADMIN;
    return request;
}

/* A client that is busy sending does not read, so it misses an early answer. One that asked whether
 * to go on, or that has too much to send, gets it at once all the same. */
static gboolean may_refuse_at_once(struct request *request)
{
    const char *length = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    const guint64 declared = length ? g_ascii_strtoull(length, NULL, 10) : 0;
    if (!request->error && declared > LIMIT_BODY_BYTES)
        refuse_size(request);
    return request->error &&
           (declared > DRAIN_BYTES || request_header(request, MHD_HTTP_HEADER_EXPECT));
}

static void handle(struct request *request)
{
    peer_of(request->connection)->waiting_since_ms = 0;
    request->stage = REQUEST_HANDLED;
    if (!request->error)
        request->audit = audit_begin(request, request->route, &request->parameters);
    if (request->error || !request->route->handle(request, &request->error))
        reply_error(request, request->error);
}

/* Called for the headers, for each piece of the body, at its end, and after each resumption. An
 * answer in the first call would close the connection, and none is possible in mid-body. */
static enum MHD_Result advance(void *data, struct MHD_Connection *connection, const char *path,
                               const char *method, G_GNUC_UNUSED const char *version,
                               const char *bytes, size_t *size, void **context)
{
    struct request *request = *context;
    if (!request) {
        request = *context = begin_request(data, connection, method, path);
        if (!may_refuse_at_once(request))
            return MHD_YES;
    } else if (*size) {
        take_body(request, bytes, *size);
        *size = 0;
        return request->received > DRAIN_BYTES ? MHD_NO : MHD_YES;
    }
    if (request->stage == REQUEST_ARRIVING)
        handle(request);
    if (request->stage == REQUEST_HANDLED)
        http_suspend(request);
    if (request->stage != REQUEST_REPLIED)
        return MHD_YES;
    request->stage = REQUEST_SENDING;
    request->http->answers[request->status / 100]++;
    return MHD_queue_response(connection, request->status, request->response);
}

static void end_request(void *data, struct MHD_Connection *connection, void **context,
                        G_GNUC_UNUSED enum MHD_RequestTerminationCode code)
{
    struct http *http = data;
    struct request *request = g_steal_pointer(context);
    peer_of(connection)->waiting_since_ms = uv_now(http->site->loop);
    if (!request)
        return;
    g_queue_unlink(&http->requests, &request->link);
    drop_body(request);
    request_free(request);
}

/* Connections must not take the descriptors that SQLite needs. */
static unsigned connection_limit(const struct config *config)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlim_t wanted = (rlim_t)config->max_connections + OTHER_DESCRIPTORS;
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(wanted, limit.rlim_max));
    setrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)(MAX(MIN(wanted, limit.rlim_cur), OTHER_DESCRIPTORS + 1) - OTHER_DESCRIPTORS);
}

static void watch(struct http *http)
{
    uv_loop_t *loop = http->site->loop;
    uv_poll_init(loop, &http->poll,
                 MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_timer_init(loop, &http->timeout);
    uv_timer_init(loop, &http->tick);
    uv_idle_init(loop, &http->again);
    http->poll.data = http->timeout.data = http->tick.data = http->again.data = http;
    uv_poll_start(&http->poll, UV_READABLE, pump_on_events);
    uv_timer_start(&http->tick, tick, 0, TICK_MS);
}

static void end_streams(const struct http *http)
{
    for (const GList *link = http->requests.head; link; link = link->next) {
        const struct request *request = link->data;
        if (request->stream.stopping)
            request->stream.stopping(request->stream.data);
    }
}

const char *http_library_version(void)
{
    return MHD_get_version();
}

gboolean http_check(const struct config *config, GError **error)
{
    struct entrance entrance;
    const gboolean fine = entrance_prepare(&entrance, config, error);
    entrance_clear(&entrance);
    return fine;
}

static struct MHD_Daemon *start_library(struct http *http, const struct config *config, int socket)
{
    const struct entrance *entrance = &http->entrance;
    const struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, entrance->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, entrance->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    /* clang-format off */
    return MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (entrance->key ? MHD_USE_TLS : 0),
        0, NULL, NULL, advance, http,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_CONNECTION_LIMIT, connection_limit(config),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)config->request_timeout_seconds,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, follow_connection, http,
        MHD_OPTION_NOTIFY_COMPLETED, end_request, http,
        MHD_OPTION_ARRAY, entrance->key ? secure : &secure[G_N_ELEMENTS(secure) - 1],
        MHD_OPTION_END);
    /* clang-format on */
}

struct http *http_start(struct site *site, const struct config *config, GError **error)
{
    struct http *http = g_new(struct http, 1);
    *http = (struct http){.site = site,
                          .request_timeout_ms = (uint64_t)config->request_timeout_seconds * 1000};
    const int socket = entrance_prepare(&http->entrance, config, error)
                           ? entrance_open(&http->entrance, error)
                           : -1;
    if (socket >= 0 && (http->daemon = start_library(http, config, socket))) {
        watch(http);
        return http;
    }
    if (socket >= 0)
        g_set_error(error, RULD_ERROR, RULD_ERROR_FAILED, "libmicrohttpd would not start");
    entrance_clear(&http->entrance);
    g_free(http);
    return NULL;
}

gboolean http_reload(struct http *http, const struct config *config, GError **error)
{
    if (!config->tokens_file)
        return !http->entrance.tokens ||
               fail(error, RULD_ERROR_INVALID, "doing without tokens takes a restart");
    GArray *tokens = tokens_load(config->tokens_file, error);
    if (!tokens)
        return FALSE;
    g_clear_pointer(&http->entrance.tokens, g_array_unref);
    http->entrance.tokens = tokens;
    end_streams(http); /* their tokens may be gone; clients connect again by themselves */
    return TRUE;
}

const char *http_url(const struct http *http)
{
    return http->entrance.url;
}

const uint64_t *http_answers(const struct request *request)
{
    return request->http->answers;
}

/* libmicrohttpd aborts if it is stopped while a connection is suspended. */
static gboolean any_suspended(const struct http *http)
{
    for (const GList *link = http->requests.head; link; link = link->next)
        if (((const struct request *)link->data)->suspended)
            return TRUE;
    return uv_is_active((const uv_handle_t *)&http->again);
}

static void drain(struct http *http)
{
    uv_loop_t *loop = http->site->loop;
    http->stopping = TRUE;
    const int listening = MHD_quiesce_daemon(http->daemon);
    if (listening >= 0)
        close(listening);
    end_streams(http);
    const uint64_t deadline_ms = uv_now(loop) + STOP_GRACE_MS;
    while (http->requests.length && uv_now(loop) < deadline_ms)
        uv_run(loop, UV_RUN_ONCE);
    for (const GList *link = http->peers.head; link; link = link->next)
        shutdown(((const struct peer *)link->data)->socket, SHUT_RDWR);
    while (any_suspended(http))
        uv_run(loop, UV_RUN_ONCE);
}

void http_stop(struct http *http)
{
    if (!http)
        return;
    drain(http);
    uv_close((uv_handle_t *)&http->poll, NULL);
    uv_close((uv_handle_t *)&http->timeout, NULL);
    uv_close((uv_handle_t *)&http->tick, NULL);
    uv_close((uv_handle_t *)&http->again, NULL);
    MHD_stop_daemon(http->daemon);
    uv_run(http->site->loop, UV_RUN_NOWAIT);
    entrance_clear(&http->entrance);
    g_free(http);
}
