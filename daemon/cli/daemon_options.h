/* The options by which a command finds the daemon's settings. */
#pragma once

#include "daemon/config.h"

/* Adds --config and --data. */
void daemon_options_add(GOptionContext *context, struct config_source *source);

static inline void daemon_options_clear(struct config_source *source)
{
    g_free(source->path);
    g_free(source->data);
    g_free(source->listen);
}

typedef struct config_source config_source_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(config_source_auto, daemon_options_clear)
