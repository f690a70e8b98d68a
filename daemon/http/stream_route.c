/* Server-sent events. A subscriber is sent an asset's state as it is when its turn comes, so one
 * that reads slowly misses predictions in between and costs no more than a list of assets. Other
 * events are kept for it up to a bound, beyond which it is dropped and must ask for the present
 * state. */
#include "daemon/fleet/report.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"

#define MOST_SUBSCRIBERS 64
#define BACKLOG_BYTES ((size_t)1 << 20)
#define FLUSH_MS 100
#define FLUSH_ASSETS 100
#define HEARTBEAT_MS 15000 /* nothing else tells that a client has gone */

struct subscriber {
    struct audience audience;
    struct request *request;
    struct site *site;
    uint32_t fleet, asset; /* 0 for any */
    gboolean predictions;
    uv_timer_t *timer;
    gboolean drained, ended;
    uint64_t written_ms;
    GString *backlog;
    GQueue changed; /* asset ids, each once */
    GHashTable *changed_set;
};

static void append_event(GString *text, const char *type, const json_t *data)
{
    g_string_append_printf(text, "event: %s\ndata: ", type);
    json_append(text, data);
    g_string_append(text, "\n\n");
}

static void end(struct subscriber *subscriber, gboolean whole)
{
    if (!subscriber->ended)
        reply_end(subscriber->request, whole);
    subscriber->ended = TRUE;
}

static gboolean follows(const struct subscriber *subscriber, uint32_t fleet, uint32_t asset)
{
    return !subscriber->ended && (!subscriber->fleet || subscriber->fleet == fleet) &&
           (!subscriber->asset || !asset || subscriber->asset == asset);
}

static void hear(void *data, const char *type, uint32_t fleet, uint32_t asset, const json_t *event)
{
    struct subscriber *subscriber = data;
    if (!follows(subscriber, fleet, asset))
        return;
    append_event(subscriber->backlog, type, event);
    if (subscriber->backlog->len > BACKLOG_BYTES)
        end(subscriber, FALSE);
}

static void hear_asset(void *data, uint32_t fleet, uint32_t asset)
{
    struct subscriber *subscriber = data;
    if (subscriber->predictions && follows(subscriber, fleet, asset) &&
        g_hash_table_add(subscriber->changed_set, GUINT_TO_POINTER(asset)))
        g_queue_push_tail(&subscriber->changed, GUINT_TO_POINTER(asset));
}

static void append_predictions(struct subscriber *subscriber)
{
    const int64_t now_us = g_get_real_time();
    for (int i = 0; i < FLUSH_ASSETS && subscriber->changed.length; i++) {
        void *id = g_queue_pop_head(&subscriber->changed);
        g_hash_table_remove(subscriber->changed_set, id);
        const struct asset *asset = site_asset(subscriber->site, GPOINTER_TO_UINT(id));
        struct report report;
        if (!asset || !report_asset(asset, now_us, &report))
            continue;
        g_autoptr(json_t) state = report_to_json(&report, NAN);
        json_object_set_new(state, "fleet", json_string(asset->fleet->name));
        append_event(subscriber->backlog, "prediction", state);
    }
}

static void flush(uv_timer_t *timer)
{
    struct subscriber *subscriber = timer->data;
    if (!subscriber->drained || subscriber->ended)
        return;
    append_predictions(subscriber);
    GString *backlog = subscriber->backlog;
    if (backlog->len == 0 && uv_now(timer->loop) - subscriber->written_ms >= HEARTBEAT_MS)
        g_string_append(backlog, ":\n\n");
    if (backlog->len == 0)
        return;
    subscriber->drained = FALSE;
    subscriber->written_ms = uv_now(timer->loop);
    reply_write(subscriber->request, backlog->str, backlog->len);
    g_string_truncate(backlog, 0);
}

static void drained(void *data)
{
    ((struct subscriber *)data)->drained = TRUE;
}

static void stopping(void *data)
{
    end(data, TRUE);
}

static void free_timer(uv_handle_t *timer)
{
    g_free(timer);
}

static void unsubscribe(void *data)
{
    struct subscriber *subscriber = data;
    g_ptr_array_remove(subscriber->site->audiences, &subscriber->audience);
    uv_close((uv_handle_t *)subscriber->timer, free_timer);
    g_string_free(subscriber->backlog, TRUE);
    g_queue_clear(&subscriber->changed);
    g_hash_table_unref(subscriber->changed_set);
}

gboolean get_stream(struct request *request, GError **error)
{
    struct site *site = request_site(request);
    uint32_t fleet;
    uint32_t asset;
    gboolean predictions = TRUE;
    if (!argument_scope(request, &fleet, &asset, error) ||
        !argument_switch(request, "predictions", &predictions, error))
        return FALSE;
    if (site->audiences->len >= MOST_SUBSCRIBERS)
        return fail(error, RULD_ERROR_BUSY, "%d streams are open, which is the most",
                    MOST_SUBSCRIBERS);

    struct subscriber *subscriber = request_state(request, sizeof *subscriber, unsubscribe);
    *subscriber = (struct subscriber){
        .audience = {.hear = hear, .hear_asset = hear_asset, .data = subscriber},
        .request = request,
        .site = site,
        .fleet = fleet,
        .asset = asset,
        .predictions = predictions,
        .timer = g_new(uv_timer_t, 1),
        .backlog = g_string_new(NULL),
        .changed_set = g_hash_table_new(NULL, NULL),
    };
    g_ptr_array_add(site->audiences, &subscriber->audience);
    uv_timer_init(site->loop, subscriber->timer);
    subscriber->timer->data = subscriber;
    uv_timer_start(subscriber->timer, flush, FLUSH_MS, FLUSH_MS);

    reply_header(request, "Cache-Control", "no-store");
    reply_header(request, "X-Accel-Buffering", "no"); /* or nginx holds events back */
    reply_stream(request, "text/event-stream",
                 &(struct stream){.drained = drained, .stopping = stopping, .data = subscriber});
    static const char greeting[] = "retry: 2000\n\n";
    reply_write(request, greeting, strlen(greeting));
    return TRUE;
}
