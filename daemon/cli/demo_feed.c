#include "daemon/cli/demo_feed.h"

#include "daemon/formats/events.h"

#define ASSETS 24
#define EARLIER_LIVES 2
#define REPLACED_ONE_IN 5 /* of so many lives, one is cut short by a planned replacement */
#define REPLACED_AT 0.8
#define REPAIR_TICKS 5

/* Asset i starts at stage i * STAGE_STRIDE % ASSETS, so that wear does not follow the names. */
#define STAGE_STRIDE 7
#define WORN_ASSET 20 /* at stage 20 */

struct demo_asset {
    char *name;
    const struct life *life;
    size_t step, steps; /* of that life: the next one, and how many it is let run */
    int64_t cycle;
    int repair_ticks;
};

struct demo_feed {
    struct demo_plant plant;
    struct client *client;
    struct demo_asset assets[ASSETS];
    size_t lives_begun;
};

static void begin_life(struct demo_feed *feed, struct demo_asset *asset)
{
    const size_t number = feed->lives_begun++;
    asset->life = &feed->plant.lives[number % feed->plant.life_count];
    asset->step = 0;
    asset->steps = asset->life->steps;
    if (number % REPLACED_ONE_IN == REPLACED_ONE_IN - 1)
        asset->steps = (size_t)ceil(REPLACED_AT * (double)asset->steps);
}

struct demo_feed *demo_feed_new(const struct demo_plant *plant, struct client *client)
{
    struct demo_feed *feed = g_new0(struct demo_feed, 1);
    feed->plant = *plant;
    feed->client = client;
    for (size_t i = 0; i < ASSETS; i++) {
        feed->assets[i].name = g_strdup_printf("%s%02zu", plant->asset_prefix, i + 1);
        begin_life(feed, &feed->assets[i]);
    }
    return feed;
}

void demo_feed_free(struct demo_feed *feed)
{
    if (!feed)
        return;
    for (size_t i = 0; i < ASSETS; i++)
        g_free(feed->assets[i].name);
    g_free(feed);
}

/* Adds the asset's next reading, and says whether its life ended with that. */
static gboolean live_a_cycle(struct demo_feed *feed, struct demo_asset *asset,
                             struct batch *readings, json_t *events)
{
    const size_t sensors = feed->plant.schema->rules.sensors;
    const struct position at = {.clock = ++asset->cycle, .run = RUN_UNSTATED};
    memcpy(batch_add(readings, asset->name, at, 0), asset->life->values + asset->step++ * sensors,
           sensors * sizeof(float));
    if (asset->step < asset->steps)
        return FALSE;
    const enum event_kind kind =
        asset->steps == asset->life->steps ? EVENT_FAILURE : EVENT_REPLACEMENT;
    json_array_append_new(events, json_pack("{ss ss sI}", "asset", asset->name, "kind",
                                            event_kind_name(kind), "cycle", (json_int_t)at.clock));
    begin_life(feed, asset);
    return TRUE;
}

static gboolean post_readings(struct demo_feed *feed, const struct batch *readings, GError **error)
{
    if (readings->count == 0)
        return TRUE;
    g_autoptr(json_t) answer =
        client_post_readings(feed->client, feed->plant.fleet, readings, 0, readings->count, error);
    return answer != NULL;
}

static gboolean post_events(struct demo_feed *feed, const json_t *events, GError **error)
{
    if (json_array_size(events) == 0)
        return TRUE;
    g_autofree char *path = client_fleet_path(feed->plant.fleet, "/events");
    g_autoptr(json_t) answer = client_call(feed->client, "POST", path, events, error);
    return answer != NULL;
}

gboolean demo_feed_backfill(struct demo_feed *feed, GError **error)
{
    g_autoptr(batch_auto) readings = batch_new(feed->plant.fleet, feed->plant.schema);
    g_autoptr(json_t) events = json_array();
    for (size_t i = 0; i < ASSETS; i++) {
        struct demo_asset *asset = &feed->assets[i];
        for (int lives = 0; lives < EARLIER_LIVES;)
            lives += live_a_cycle(feed, asset, readings, events);
        const double stage = ((double)(i * STAGE_STRIDE % ASSETS) + 0.5) / ASSETS;
        for (size_t left = (size_t)(stage * (double)asset->steps); left > 0; left--)
            live_a_cycle(feed, asset, readings, events);
    }
    /* Events first, so that the past is predicted once, with its lives told apart. */
    return post_events(feed, events, error) && post_readings(feed, readings, error);
}

gboolean demo_feed_tick(struct demo_feed *feed, GError **error)
{
    g_autoptr(batch_auto) readings = batch_new(feed->plant.fleet, feed->plant.schema);
    g_autoptr(json_t) events = json_array();
    for (struct demo_asset *asset = feed->assets; asset < feed->assets + ASSETS; asset++) {
        if (asset->repair_ticks > 0)
            asset->repair_ticks--;
        else if (live_a_cycle(feed, asset, readings, events))
            asset->repair_ticks = REPAIR_TICKS;
    }
    return post_readings(feed, readings, error) && post_events(feed, events, error);
}

const char *demo_feed_worn_asset(const struct demo_feed *feed)
{
    return feed->assets[WORN_ASSET].name;
}
