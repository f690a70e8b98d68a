#include "daemon/jobs/mailbox.h"

#include <glib.h>

struct letter {
    callback *call;
    void *data;
};

struct mailbox {
    uv_async_t bell;
    uv_mutex_t mutex;
    GArray *waiting;
    GArray *running;
};

static void deliver(uv_async_t *bell)
{
    struct mailbox *mailbox = bell->data;
    uv_mutex_lock(&mailbox->mutex);
    GArray *letters = mailbox->waiting;
    mailbox->waiting = mailbox->running;
    mailbox->running = letters;
    uv_mutex_unlock(&mailbox->mutex);
    for (guint i = 0; i < letters->len; i++) {
        const struct letter *letter = &g_array_index(letters, struct letter, i);
        letter->call(letter->data);
    }
    g_array_set_size(letters, 0);
}

struct mailbox *mailbox_new(uv_loop_t *loop)
{
    struct mailbox *mailbox = g_new0(struct mailbox, 1);
    uv_mutex_init(&mailbox->mutex);
    mailbox->waiting = g_array_new(FALSE, FALSE, sizeof(struct letter));
    mailbox->running = g_array_new(FALSE, FALSE, sizeof(struct letter));
    uv_async_init(loop, &mailbox->bell, deliver);
    mailbox->bell.data = mailbox;
    return mailbox;
}

void mailbox_post(struct mailbox *mailbox, callback *call, void *data)
{
    const struct letter letter = {.call = call, .data = data};
    uv_mutex_lock(&mailbox->mutex);
    g_array_append_val(mailbox->waiting, letter);
    uv_mutex_unlock(&mailbox->mutex);
    uv_async_send(&mailbox->bell);
}

static void closed(uv_handle_t *bell)
{
    struct mailbox *mailbox = bell->data;
    g_array_unref(mailbox->waiting);
    g_array_unref(mailbox->running);
    uv_mutex_destroy(&mailbox->mutex);
    g_free(mailbox);
}

void mailbox_close(struct mailbox *mailbox)
{
    deliver(&mailbox->bell);
    uv_close((uv_handle_t *)&mailbox->bell, closed);
}
