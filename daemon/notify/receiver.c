#include "daemon/notify/receiver.h"

#include "daemon/fleet/alarm.h"
#include "daemon/formats/clock.h"

#define ALERT_LIFETIME_US (5 * MICROSECONDS_PER_SECOND * ALERTMANAGER_REPEAT_SECONDS)

static struct delivery json_delivery(const json_t *body)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    return (struct delivery){.body = json_write(body),
                             .headers = curl_slist_append(headers, "Expect:")};
}

void delivery_clear(struct delivery *delivery)
{
    if (delivery->body)
        g_string_free(delivery->body, TRUE);
    curl_slist_free_all(delivery->headers);
    *delivery = (struct delivery){0};
}

struct delivery webhook_delivery(const json_t *notification, const char *secret, int64_t now_us)
{
    struct delivery delivery = json_delivery(notification);
    const int64_t seconds = now_us / MICROSECONDS_PER_SECOND;
    g_autofree char *signed_text =
        g_strdup_printf("%" G_GINT64_FORMAT ".%s", seconds, delivery.body->str);
    g_autofree char *digest = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)secret,
                                                        strlen(secret), signed_text, -1);
    g_autofree char *timestamp = g_strdup_printf("X-Ruld-Timestamp: %" G_GINT64_FORMAT, seconds);
    g_autofree char *signature = g_strconcat("X-Ruld-Signature: sha256=", digest, NULL);
    delivery.headers = curl_slist_append(curl_slist_append(delivery.headers, timestamp), signature);
    return delivery;
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* Labels are an alert's identity, so whatever changes goes into its annotations. */
static json_t *alert_of(const json_t *alarm, const char *severity, int64_t ends_us)
{
    static const char *const names[ALARM_KINDS] = {"RemainingLifeLow", "SensorFault", "AssetStale",
                                                   "FeedDead"};
    const char *name = names[0];
    for (size_t kind = 0; kind < ALARM_KINDS; kind++)
        if (g_strcmp0(text_of(alarm, "kind"), alarm_kind_names[kind]) == 0)
            name = names[kind];
    json_t *annotations = json_pack("{s:s*}", "summary", text_of(alarm, "message"));
    static const char *const facts[] = {"id", "rul", "lower", "upper", "unit"};
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        const json_t *fact = json_stated(alarm, facts[i]);
        g_autoptr(GString) text = fact ? json_write(fact) : NULL;
        if (text)
            json_object_set_new(
                annotations, facts[i],
                json_string(json_is_string(fact) ? json_string_value(fact) : text->str));
    }
    int64_t raised_us = ends_us;
    clock_from_json(CLOCK_TIME, json_object_get(alarm, "raised"), &raised_us, NULL);
    return json_pack("{s:{s:s, s:s*, s:s*, s:s}, s:o, s:o, s:o}", "labels", "alertname", name,
                     "fleet", text_of(alarm, "fleet"), "asset", text_of(alarm, "asset"), "severity",
                     severity, "annotations", annotations, "startsAt",
                     clock_to_json(CLOCK_TIME, MIN(raised_us, ends_us)), "endsAt",
                     clock_to_json(CLOCK_TIME, ends_us));
}

struct delivery alertmanager_delivery(const json_t *notifications, int64_t now_us)
{
    g_autoptr(json_t) alerts = json_array();
    for (size_t i = 0; i < json_array_size(notifications); i++) {
        const json_t *notification = json_array_get(notifications, i);
        const json_t *alarm = json_object_get(notification, "alarm");
        const char *level = text_of(alarm, "level");
        const char *event = text_of(notification, "event");
        const gboolean firing = !json_stated(alarm, "cleared") && !json_stated(alarm, "shelved");
        if (g_strcmp0(event, "escalated") == 0 || g_strcmp0(event, "eased") == 0)
            json_array_append_new(
                alerts,
                alert_of(alarm, g_strcmp0(level, "warning") ? "warning" : "critical", now_us));
        json_array_append_new(alerts,
                              alert_of(alarm, level, now_us + (firing ? ALERT_LIFETIME_US : 0)));
    }
    return json_delivery(alerts);
}
