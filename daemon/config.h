/* The daemon's settings. conf/ruld.conf documents each one. */
#pragma once

#include "daemon/mqtt/mqtt.h"

/* Where settings come from: a file, and what the command line puts over it. Each may be NULL. */
struct config_source {
    char *path, *data, *listen;
};

struct config {
    struct config_source source; /* kept, to load them again */
    gboolean reloadable;         /* it came through config_from */
    char *data;
    char *listen;
    int min_free_megabytes;
    int max_connections;
    int request_timeout_seconds;
    char *tokens_file;
    char *tls_cert_file, *tls_key_file;
    char **webhook_urls;
    char *webhook_secret_file;
    char **alertmanager_urls;
    struct mqtt_settings mqtt;
};

/* The defaults, and over them the file, unless `path` is NULL. An error names the line. */
struct config *config_load(const char *path, GError **error);
struct config *config_from(const struct config_source *source, GError **error);
void config_free(struct config *config);

typedef struct config config_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(config_auto, config_free)

/* Sets one value as a line of the file would, for the command line. */
gboolean config_set(struct config *config, const char *key, const char *value, GError **error);
