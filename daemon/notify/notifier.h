/* Delivers the outbox, on a thread of its own. Each receiver gets its notifications in order, at
 * least once, and one that is down holds up no other. */
#pragma once

#include "daemon/config.h"
#include "daemon/store/store.h"

struct notifier;

/* Fails if a URL is not HTTP, or a secret cannot be read. */
gboolean notifier_check(const struct config *config, GError **error);

struct notifier *notifier_start(struct store *store, const struct config *config, GError **error);

/* The receivers' keys in the outbox, as a new list; NULL if there are none. */
char **notifier_targets(const struct notifier *notifier);

/* Any thread: the outbox has grown. `data` is the notifier. */
void notifier_wake(void *data);

/* Abandons deliveries under way; they stay in the outbox. */
void notifier_stop(struct notifier *notifier);
