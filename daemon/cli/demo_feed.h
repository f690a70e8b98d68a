/* The demo's plant: assets that live through recorded lives, one after another and without end,
 * and report their readings and events to a daemon. Their cycle counters run on through repairs. */
#pragma once

#include "core/rul/life.h"
#include "daemon/cli/client.h"

struct demo_plant {
    const char *fleet;
    const char *asset_prefix; /* a number follows it */
    const struct schema *schema;
    const struct life *lives; /* each ran to failure */
    size_t life_count;
};

/* What the plant points at, and the client, must outlive the feed. */
struct demo_feed *demo_feed_new(const struct demo_plant *plant, struct client *client);
void demo_feed_free(struct demo_feed *feed);

typedef struct demo_feed demo_feed_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(demo_feed_auto, demo_feed_free)

/* Sends the past: each asset's earlier lives, and its present one up to a stage of its own. */
gboolean demo_feed_backfill(struct demo_feed *feed, GError **error);

/* Sends the next cycle of every asset that is not under repair. */
gboolean demo_feed_tick(struct demo_feed *feed, GError **error);

/* The asset that the backfill leaves with a few dozen cycles to go. */
const char *demo_feed_worn_asset(const struct demo_feed *feed);
