/* A fleet's settings: its schema, and how the daemon watches over it. They never change, and are
 * reference counted, so any thread may use them. */
#pragma once

#include "daemon/fleet/watch.h"

struct settings {
    struct schema *schema;
    int64_t stale_us;  /* silence after which an asset is stale */
    int64_t future_us; /* how far ahead of this machine's clock a reading may be dated */
    struct watch_rules watch;
    struct retraining {
        int64_t every_us;      /* 0 for never */
        size_t after_failures; /* 0 for never */
        gboolean promotes;     /* a new model that is better is activated */
    } retraining;
    struct retention {
        int64_t lives_us, predictions_us; /* 0 keeps them for ever */
        gboolean failures;                /* lives that ended in one go too */
    } retention;
    json_t *json; /* as stated; share it only through json_deep_copy */
};

struct settings *settings_from_json(const json_t *stated, GError **error);

/* What a fleet that begins with a model is set to, as a new object. */
json_t *settings_json_for_model(const struct schema *model);

/* The latest clock value that a reading or event may have when it arrives at `now_us`. */
int64_t settings_latest_clock(const struct settings *settings, int64_t now_us);

struct settings *settings_ref(const struct settings *settings);
void settings_unref(struct settings *settings);

typedef struct settings settings_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(settings_auto, settings_unref)
