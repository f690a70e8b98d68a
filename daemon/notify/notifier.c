#include "daemon/notify/notifier.h"

#include <pthread.h>
#include <stdatomic.h>

#include "daemon/log.h"
#include "daemon/notify/receiver.h"
#include "daemon/store/alarm_log.h"

#define TIMEOUT_SECONDS 10L
#define FIRST_RETRY_US (MICROSECONDS_PER_SECOND / 2)
#define LONGEST_RETRY_US (60 * MICROSECONDS_PER_SECOND)
#define REFUSALS                                                                                   \
    10 /* of a body as such, after which it is given up so that the rest may follow                \
        */
#define ALERTS_AT_ONCE 200
#define POLL_MS 250

struct receiver {
    char *url;
    char *key;
    char *label;  /* for the log, without what may be secret in the URL */
    char *secret; /* NULL for an Alertmanager */
    CURL *transfer;
    struct delivery delivery;   /* under way if it has a body */
    int64_t delivered, sending; /* ids in the outbox */
    gboolean drained;
    int failures, refusals;
    int64_t retry_us, repeat_us; /* monotonic */
};

struct notifier {
    struct store *store;
    struct store_reader *reader;
    GPtrArray *receivers;
    CURLM *transfers;
    uv_thread_t thread;
    gboolean started;
    atomic_bool stopping, woken;
};

static void free_receiver(void *data)
{
    struct receiver *receiver = data;
    curl_easy_cleanup(receiver->transfer);
    delivery_clear(&receiver->delivery);
    g_free(receiver->url);
    g_free(receiver->key);
    g_free(receiver->label);
    g_free(receiver->secret);
    g_free(receiver);
}

static gboolean add_receiver(GPtrArray *receivers, const char *url, const char *secret,
                             GError **error)
{
    const char *kind = secret ? "webhook" : "alertmanager";
    g_autoptr(GUri) parts = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = parts ? g_uri_get_scheme(parts) : "";
    if ((!g_str_equal(scheme, "http") && !g_str_equal(scheme, "https")) || !g_uri_get_host(parts))
        return fail(error, RULD_ERROR_INVALID, "a %s url must begin with http:// or https://",
                    kind);
    struct receiver *receiver = g_new(struct receiver, 1);
    *receiver = (struct receiver){
        .url = secret || g_str_has_suffix(url, "/alerts")
                   ? g_strdup(url)
                   : g_strconcat(url, g_str_has_suffix(url, "/") ? "" : "/", "api/v2/alerts", NULL),
        .key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1),
        .label = g_strdup_printf("the %s at %s", kind, g_uri_get_host(parts)),
        .secret = g_strdup(secret),
        .transfer = curl_easy_init(),
    };
    g_ptr_array_add(receivers, receiver);
    return TRUE;
}

static GPtrArray *receivers_of(const struct config *config, GError **error)
{
    g_autoptr(GPtrArray) receivers = g_ptr_array_new_with_free_func(free_receiver);
    g_autofree char *secret = NULL;
    if (config->webhook_urls && !config->webhook_secret_file)
        return fail_null(error, RULD_ERROR_INVALID, "[webhook] needs a secret_file to sign with");
    if (config->webhook_urls &&
        !g_file_get_contents(config->webhook_secret_file, &secret, NULL, error))
        return NULL;
    if (secret && !*g_strstrip(secret))
        return fail_null(error, RULD_ERROR_INVALID, "%s is empty", config->webhook_secret_file);
    for (char **url = config->webhook_urls; url && *url; url++)
        if (!add_receiver(receivers, *url, secret, error))
            return NULL;
    for (char **url = config->alertmanager_urls; url && *url; url++)
        if (!add_receiver(receivers, *url, NULL, error))
            return NULL;
    return g_steal_pointer(&receivers);
}

gboolean notifier_check(const struct config *config, GError **error)
{
    g_autoptr(GPtrArray) receivers = receivers_of(config, error);
    return receivers != NULL;
}

static size_t discard(G_GNUC_UNUSED char *bytes, size_t size, size_t count,
                      G_GNUC_UNUSED void *data)
{
    return size * count;
}

static void add_repeat(G_GNUC_UNUSED const struct alarm_row *row, json_t *alarm,
                       void *notifications)
{
    if (!json_stated(alarm, "shelved"))
        json_array_append_new(notifications, json_pack("{s:O}", "alarm", alarm));
}

/* What the receiver should be sent next; maybe nothing. */
static json_t *next_notifications(struct notifier *notifier, struct receiver *receiver,
                                  int64_t now_us)
{
    json_t *notifications =
        store_read_notifications(notifier->reader, receiver->key, receiver->delivered,
                                 receiver->secret ? 1 : ALERTS_AT_ONCE);
    const size_t count = json_array_size(notifications);
    receiver->drained = count == 0;
    receiver->sending =
        count ? json_integer_value(json_object_get(json_array_get(notifications, count - 1), "id"))
              : 0;
    if (count == 0 && !receiver->secret && now_us >= receiver->repeat_us) {
        store_visit_active_alarms(notifier->reader, add_repeat, notifications);
        receiver->repeat_us = now_us + ALERTMANAGER_REPEAT_SECONDS * MICROSECONDS_PER_SECOND;
    }
    g_autoptr(GError) error = NULL;
    if (!store_reader_check(notifier->reader, &error)) {
        log_error("cannot read the outbox: %s", error->message);
        receiver->drained = FALSE;
        receiver->retry_us = now_us + LONGEST_RETRY_US;
    }
    return notifications;
}

static void send_next(struct notifier *notifier, struct receiver *receiver)
{
    const int64_t now_us = g_get_monotonic_time();
    const gboolean repeats = !receiver->secret && now_us >= receiver->repeat_us;
    if (receiver->delivery.body || now_us < receiver->retry_us || (receiver->drained && !repeats))
        return;
    g_autoptr(json_t) notifications = next_notifications(notifier, receiver, now_us);
    if (json_array_size(notifications) == 0)
        return;
    receiver->delivery = receiver->secret ? webhook_delivery(json_array_get(notifications, 0),
                                                             receiver->secret, g_get_real_time())
                                          : alertmanager_delivery(notifications, g_get_real_time());
    CURL *transfer = receiver->transfer;
    curl_easy_setopt(transfer, CURLOPT_URL, receiver->url);
    curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, receiver->delivery.body->str);
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, receiver->delivery.headers);
    curl_easy_setopt(transfer, CURLOPT_NOPROXY, "localhost,127.0.0.1,::1");
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT, TIMEOUT_SECONDS);
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(transfer, CURLOPT_PRIVATE, receiver);
    curl_multi_add_handle(notifier->transfers, transfer);
}

struct receipt {
    char *target;
    int64_t through;
};

static gboolean drop(struct store *store, void *data, G_GNUC_UNUSED GError **error)
{
    const struct receipt *receipt = data;
    store_drop_notifications(store, receipt->target, receipt->through);
    return TRUE;
}

static void dropped(void *data, G_GNUC_UNUSED const GError *error)
{
    g_free(((struct receipt *)data)->target);
    g_free(data);
}

static void move_on(struct notifier *notifier, struct receiver *receiver)
{
    receiver->failures = receiver->refusals = 0;
    if (!receiver->sending)
        return;
    receiver->delivered = receiver->sending;
    struct receipt *receipt = g_new(struct receipt, 1);
    *receipt = (struct receipt){.target = g_strdup(receiver->key), .through = receiver->sending};
    store_submit(
        notifier->store,
        &(struct store_write){.kind = WRITE_NOTE, .apply = drop, .done = dropped, .data = receipt});
}

static void conclude(struct notifier *notifier, struct receiver *receiver, CURLcode result)
{
    long status = 0;
    curl_easy_getinfo(receiver->transfer, CURLINFO_RESPONSE_CODE, &status);
    curl_multi_remove_handle(notifier->transfers, receiver->transfer);
    delivery_clear(&receiver->delivery);
    if (result == CURLE_OK && status / 100 == 2) {
        if (receiver->failures)
            log_info("%s takes notifications again", receiver->label);
        move_on(notifier, receiver);
        return;
    }
    if (receiver->failures++ == 0) {
        g_autofree char *answer = g_strdup_printf("it answered %ld", status);
        log_warning("cannot notify %s: %s; will keep trying", receiver->label,
                    result == CURLE_OK ? answer : curl_easy_strerror(result));
    }
    if ((status == 400 || status == 413 || status == 422) && ++receiver->refusals >= REFUSALS) {
        log_error("%s keeps refusing a notification with %ld; giving that one up", receiver->label,
                  status);
        move_on(notifier, receiver);
        return;
    }
    const int64_t delay_us = FIRST_RETRY_US << MIN(receiver->failures - 1, 10);
    receiver->retry_us = g_get_monotonic_time() + MIN(delay_us, LONGEST_RETRY_US);
    receiver->repeat_us = 0;
}

static void deliver(void *data)
{
    struct notifier *notifier = data;
    pthread_setname_np(pthread_self(), "notifier");
    while (!notifier->stopping) {
        const gboolean woken = atomic_exchange(&notifier->woken, false);
        for (guint i = 0; i < notifier->receivers->len; i++) {
            struct receiver *receiver = notifier->receivers->pdata[i];
            receiver->drained &= !woken;
            send_next(notifier, receiver);
        }
        int count;
        curl_multi_perform(notifier->transfers, &count);
        gboolean finished = FALSE;
        for (CURLMsg *message; (message = curl_multi_info_read(notifier->transfers, &count));) {
            char *receiver;
            curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &receiver);
            conclude(notifier, (struct receiver *)receiver, message->data.result);
            finished = TRUE;
        }
        if (!finished)
            curl_multi_poll(notifier->transfers, NULL, 0, POLL_MS, NULL);
    }
}

struct notifier *notifier_start(struct store *store, const struct config *config, GError **error)
{
    struct notifier *notifier = g_new(struct notifier, 1);
    *notifier = (struct notifier){
        .store = store, .receivers = receivers_of(config, error), .transfers = curl_multi_init()};
    if (notifier->receivers && notifier->receivers->len == 0)
        return notifier;
    if (notifier->receivers && (notifier->reader = store_reader_open(store, error))) {
        notifier->started = uv_thread_create(&notifier->thread, deliver, notifier) == 0;
        if (notifier->started)
            return notifier;
        g_set_error(error, RULD_ERROR, RULD_ERROR_FAILED, "cannot start the notifier thread");
    }
    notifier_stop(notifier);
    return NULL;
}

char **notifier_targets(const struct notifier *notifier)
{
    const guint count = notifier->receivers->len;
    char **keys = count ? g_new0(char *, count + 1) : NULL;
    for (guint i = 0; i < count; i++)
        keys[i] = g_strdup(((const struct receiver *)notifier->receivers->pdata[i])->key);
    return keys;
}

void notifier_wake(void *data)
{
    struct notifier *notifier = data;
    notifier->woken = true;
    curl_multi_wakeup(notifier->transfers);
}

void notifier_stop(struct notifier *notifier)
{
    if (!notifier)
        return;
    notifier->stopping = true;
    notifier_wake(notifier);
    if (notifier->started)
        uv_thread_join(&notifier->thread);
    g_clear_pointer(&notifier->receivers, g_ptr_array_unref);
    curl_multi_cleanup(notifier->transfers);
    store_reader_close(notifier->reader);
    g_free(notifier);
}
