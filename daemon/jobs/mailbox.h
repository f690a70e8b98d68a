/* How other threads get something done on the loop. Calls run in the order of posting. */
#pragma once

#include <uv.h>

struct mailbox;

typedef void callback(void *data);

struct mailbox *mailbox_new(uv_loop_t *loop);

/* Any thread. */
void mailbox_post(struct mailbox *mailbox, callback *call, void *data);

/* On the loop, once nothing posts any more. Runs what is left; the loop must run once more. */
void mailbox_close(struct mailbox *mailbox);
