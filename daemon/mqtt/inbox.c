#include "daemon/mqtt/inbox.h"

#include "daemon/error.h"
#include "daemon/limits.h"

#define MOST_MESSAGES 1000
#define MOST_BYTES ((size_t)4 << 20)

struct topic {
    char *filter;
    char *fleet;                  /* or NULL */
    int fleet_level, asset_level; /* or -1 */
};

struct message {
    const struct topic *topic;
    char *name; /* the topic that it came on */
    GString *body;
    int64_t received_us; /* 0 if it was retained */
};

struct inbox {
    struct mqtt_sink sink;
    GArray *topics;
    GArray *messages;
    size_t bytes;
};

static void clear_topic(void *data)
{
    struct topic *topic = data;
    g_free(topic->filter);
    g_free(topic->fleet);
}

static void clear_message(void *data)
{
    struct message *message = data;
    g_free(message->name);
    g_string_free(message->body, TRUE);
}

static gboolean add_topic(struct inbox *inbox, const char *stated, GError **error)
{
    struct topic topic = {.fleet_level = -1, .asset_level = -1};
    g_autofree char *filter = g_strdup(stated);
    char *equals = strrchr(filter, '=');
    if (equals) {
        topic.fleet = g_strstrip(g_strdup(equals + 1));
        *equals = '\0';
    }
    g_auto(GStrv) levels = g_strsplit(g_strstrip(filter), "/", -1);
    for (int i = 0; levels[i]; i++) {
        int *named = g_str_equal(levels[i], "{fleet}")   ? &topic.fleet_level
                     : g_str_equal(levels[i], "{asset}") ? &topic.asset_level
                                                         : NULL;
        if (named) {
            *named = i;
            g_strlcpy(levels[i], "+", 2);
        }
    }
    topic.filter = g_strjoinv("/", levels);
    g_array_append_val(inbox->topics, topic);
    if (!*topic.filter || strchr(topic.filter, '{') || g_str_has_prefix(topic.filter, "$share/") ||
        mosquitto_sub_topic_check(topic.filter) != MOSQ_ERR_SUCCESS ||
        (topic.fleet && !schema_check_name(topic.fleet, "fleet", NULL)))
        return fail(error, RULD_ERROR_INVALID,
                    "the MQTT topic \"%s\" must be like plant/#, plant/pumps/+=pumps or "
                    "plant/{fleet}/{asset}",
                    stated);
    return TRUE;
}

struct inbox *inbox_new(char *const topics[], const struct mqtt_sink *sink, GError **error)
{
    if (!topics || !*topics)
        return fail_null(error, RULD_ERROR_INVALID, "MQTT needs topics to subscribe to");
    struct inbox *inbox = g_new(struct inbox, 1);
    *inbox = (struct inbox){.sink = *sink,
                            .topics = g_array_new(FALSE, FALSE, sizeof(struct topic)),
                            .messages = g_array_new(FALSE, FALSE, sizeof(struct message))};
    g_array_set_clear_func(inbox->topics, clear_topic);
    g_array_set_clear_func(inbox->messages, clear_message);
    for (char *const *topic = topics; *topic; topic++) {
        if (!add_topic(inbox, *topic, error)) {
            inbox_free(inbox);
            return NULL;
        }
    }
    return inbox;
}

void inbox_free(struct inbox *inbox)
{
    g_array_unref(inbox->messages);
    g_array_unref(inbox->topics);
    g_free(inbox);
}

const char *inbox_filter(const struct inbox *inbox, size_t topic)
{
    return topic < inbox->topics->len ? g_array_index(inbox->topics, struct topic, topic).filter
                                      : NULL;
}

void inbox_add(struct inbox *inbox, const struct mosquitto_message *received, int64_t now_us)
{
    /* The session may still hold topics that are no longer configured; those match none. An empty
     * message only clears a retained one. */
    for (guint i = 0; i < inbox->topics->len && received->payloadlen > 0; i++) {
        const struct topic *topic = &g_array_index(inbox->topics, struct topic, i);
        bool matches = false;
        mosquitto_topic_matches_sub(topic->filter, received->topic, &matches);
        if (!matches)
            continue;
        const size_t size = MIN((size_t)received->payloadlen, LIMIT_BODY_BYTES + 1);
        const struct message message = {.topic = topic,
                                        .name = g_strdup(received->topic),
                                        .body = g_string_new_len(received->payload, (gssize)size),
                                        .received_us = received->retain ? 0 : now_us};
        g_array_append_val(inbox->messages, message);
        inbox->bytes += size;
        return;
    }
}

gboolean inbox_is_full(const struct inbox *inbox)
{
    return inbox->messages->len >= MOST_MESSAGES || inbox->bytes >= MOST_BYTES;
}

static struct intake *refuse(const struct message *message, const GError *cause)
{
    struct intake *intake = intake_new();
    intake_reject(intake, message->topic->fleet, 1, cause->message, message->body->str);
    return intake;
}

static struct intake *read_message(const struct message *message, GHashTable *catalog)
{
    const struct topic *topic = message->topic;
    g_auto(GStrv) levels = g_strsplit(message->name, "/", -1);
    g_autoptr(GHashTable) options = g_hash_table_new(g_str_hash, g_str_equal);
    if (topic->asset_level >= 0)
        g_hash_table_insert(options, "asset", levels[topic->asset_level]);
    struct payload payload = {
        .bytes = message->body->str,
        .size = message->body->len,
        .fleet = topic->fleet_level >= 0 ? levels[topic->fleet_level] : topic->fleet,
        .catalog = catalog,
        .options = options,
        .received_us = message->received_us,
        .lenient = TRUE,
    };
    const char *text = payload_text(&payload);
    text += strspn(text, " \t\r\n");
    payload.format = *text == '{' || *text == '[' ? PAYLOAD_JSON : PAYLOAD_LINES;
    g_autoptr(GError) cause = NULL;
    struct intake *intake =
        payload.size <= LIMIT_BODY_BYTES
            ? payload_read(&payload, &cause)
            : fail_null(&cause, RULD_ERROR_TOO_LARGE, "it is over %zu MiB", LIMIT_BODY_BYTES >> 20);
    if (!intake)
        intake = refuse(message, cause);
    for (guint i = 0; i < intake->rejections->len; i++) {
        struct rejection *rejection = g_ptr_array_index(intake->rejections, i);
        g_autofree char *reason = rejection->reason;
        g_autofree char *name =
            g_utf8_make_valid(message->name, (gssize)strnlen(message->name, LIMIT_NAME_BYTES));
        rejection->reason = g_strdup_printf("on %s: %s", name, reason);
    }
    return intake;
}

static gboolean commit_some(struct inbox *inbox, guint first, guint count, GError **error)
{
    const struct mqtt_sink *sink = &inbox->sink;
    g_autoptr(GHashTable) catalog = sink->catalog(sink->context);
    const struct message *messages = &g_array_index(inbox->messages, struct message, first);
    struct intake *all = intake_new();
    for (guint i = 0; i < count; i++)
        intake_absorb(all, read_message(&messages[i], catalog));
    g_autoptr(GError) cause = NULL;
    if (sink->commit(sink->context, all, &cause))
        return TRUE;
    if (cause->code >= RULD_ERROR_FAILED)
        return fail(error, cause->code, "%s", cause->message);
    /* The fault is a message's, and delivering it again would block those behind it for ever. */
    if (count == 1)
        return sink->commit(sink->context, refuse(messages, cause), error);
    return commit_some(inbox, first, count / 2, error) &&
           commit_some(inbox, first + count / 2, count - count / 2, error);
}

gboolean inbox_commit(struct inbox *inbox, GError **error)
{
    const gboolean stored =
        inbox->messages->len == 0 || commit_some(inbox, 0, inbox->messages->len, error);
    g_array_set_size(inbox->messages, 0);
    inbox->bytes = 0;
    return stored;
}
