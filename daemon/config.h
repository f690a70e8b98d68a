/* The daemon's settings. conf/ruld.conf documents each one. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct config {
    char *data;
    char *listen;
    int min_free_megabytes;
    int max_connections;
    int request_timeout_seconds;
};

/* The defaults, and over them the file, unless `path` is NULL. An error names the line. */
struct config *config_load(const char *path, GError **error);
void config_free(struct config *config);

typedef struct config config_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(config_auto, config_free)

/* Sets one value as a line of the file would, for the command line. */
gboolean config_set(struct config *config, const char *key, const char *value, GError **error);
