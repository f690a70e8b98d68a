/* Readings from an MQTT broker, on a thread of their own. */
#pragma once

#include "daemon/formats/payload.h"

struct mqtt_settings {
    char *host;
    int port; /* 0 for 1883, or 8883 with TLS */
    char *client_id;
    char *username, *password_file;
    gboolean tls; /* implied by any of these: */
    char *ca_file, *cert_file, *key_file;
    char **topics; /* as inbox_new takes them */
};

/* Where readings go. Both functions are called on the MQTT thread. */
struct mqtt_sink {
    /* A new reference to the fleets' schemas by name. */
    GHashTable *(*catalog)(void *context);
    /* Takes the intake, which may hold rejections alone, and returns once it is on disk. */
    gboolean (*commit)(void *context, struct intake *intake, GError **error);
    void *context;
};

/* Whether the settings, and the files that they name, will do. It connects to nothing. */
gboolean mqtt_check(const struct mqtt_settings *settings, GError **error);

/* Checks the settings, which must outlive the client, and starts the thread. A broker that is down
 * is no error: the thread keeps trying. */
struct mqtt *mqtt_start(const struct mqtt_settings *settings, const struct mqtt_sink *sink,
                        GError **error);

/* Ends the thread and frees the client, which may be NULL. It waits for a commit under way, so that
 * must be able to return. */
void mqtt_stop(struct mqtt *mqtt);
