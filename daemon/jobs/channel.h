/* A queue between threads. GAsyncQueue would do, but ThreadSanitizer cannot see its locks. */
#pragma once

#include <glib.h>
#include <uv.h>

struct channel {
    uv_mutex_t mutex;
    uv_cond_t wake;
    GQueue items;
    gboolean closed;
};

void channel_init(struct channel *channel);

/* Once no thread uses it. Items that are left stay their owners'. */
void channel_clear(struct channel *channel);

void channel_push(struct channel *channel, void *item);

/* Waits for an item. NULL once the channel is closed, whatever it still holds. */
void *channel_pop(struct channel *channel);

void channel_close(struct channel *channel);
