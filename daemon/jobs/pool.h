/* Threads that do for the loop whatever it may not wait for. Each has a connection to the store. */
#pragma once

#include "daemon/jobs/mailbox.h"
#include "daemon/store/store.h"

struct pool;

/* Runs on a worker. */
typedef gboolean pool_work(struct store_reader *reader, void *data, GError **error);

/* `niceness` lowers the workers' priority, from 0 to 19. */
struct pool *pool_new(struct store *store, struct mailbox *mailbox, const char *name, int threads,
                      int niceness, GError **error);

/* On the loop, where `done` runs too, unless it is NULL. The queue is as long as its callers make
 * it: one task for each open request, or one at a time. */
void pool_submit(struct pool *pool, pool_work *work, completion *done, void *data);

/* Whether every task has been completed. */
gboolean pool_idle(const struct pool *pool);

/* The pool must be idle. */
void pool_free(struct pool *pool);
