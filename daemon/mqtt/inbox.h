/* The messages that have been received and not yet acknowledged, and their way to the sink. */
#pragma once

#include <mosquitto.h>

#include "daemon/mqtt/mqtt.h"

/* A topic is FILTER or FILTER=FLEET. A level of the filter may be {fleet} or {asset}, which matches
 * like + and names that. */
struct inbox *inbox_new(char *const topics[], const struct mqtt_sink *sink, GError **error);
void inbox_free(struct inbox *inbox);

/* The filter to subscribe to for a topic; NULL past the last. */
const char *inbox_filter(const struct inbox *inbox, size_t topic);

/* Copies the message. */
void inbox_add(struct inbox *inbox, const struct mosquitto_message *received, int64_t now_us);

gboolean inbox_is_full(const struct inbox *inbox);

/* Stores the messages and empties the inbox. FALSE if they should be delivered again. */
gboolean inbox_commit(struct inbox *inbox, GError **error);
