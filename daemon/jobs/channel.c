#include "daemon/jobs/channel.h"

void channel_init(struct channel *channel)
{
    *channel = (struct channel){0};
    uv_mutex_init(&channel->mutex);
    uv_cond_init(&channel->wake);
}

void channel_clear(struct channel *channel)
{
    g_queue_clear(&channel->items);
    uv_cond_destroy(&channel->wake);
    uv_mutex_destroy(&channel->mutex);
}

void channel_push(struct channel *channel, void *item)
{
    uv_mutex_lock(&channel->mutex);
    g_queue_push_tail(&channel->items, item);
    uv_cond_signal(&channel->wake);
    uv_mutex_unlock(&channel->mutex);
}

void *channel_pop(struct channel *channel)
{
    uv_mutex_lock(&channel->mutex);
    while (!channel->items.length && !channel->closed)
        uv_cond_wait(&channel->wake, &channel->mutex);
    void *item = channel->closed ? NULL : g_queue_pop_head(&channel->items);
    uv_mutex_unlock(&channel->mutex);
    return item;
}

void channel_close(struct channel *channel)
{
    uv_mutex_lock(&channel->mutex);
    channel->closed = TRUE;
    uv_cond_broadcast(&channel->wake);
    uv_mutex_unlock(&channel->mutex);
}
