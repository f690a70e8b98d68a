#include "daemon/fleet/settings.h"

#include "daemon/error.h"

#define CYCLE_STALE_SECONDS 86400
#define LEAST_STALE_SECONDS 60 /* collectors send in batches, some seconds apart */
#define FUTURE_SECONDS 3600
#define LONGEST_SECONDS 1e10

static const char *const own_keys[] = {"stale_seconds", "future_seconds", NULL};

static gboolean read_seconds(const json_t *stated, const char *key, int64_t *span_us,
                             GError **error)
{
    double seconds = (double)*span_us / MICROSECONDS_PER_SECOND;
    if (!json_read_number(stated, key, 0.001, LONGEST_SECONDS, &seconds, error))
        return FALSE;
    *span_us = llround(seconds * MICROSECONDS_PER_SECOND);
    return TRUE;
}

static gboolean check_keys(const json_t *stated, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)schema_keys);
    g_strv_builder_addv(builder, (const char **)own_keys);
    g_auto(GStrv) keys = g_strv_builder_end(builder);
    return json_check_keys(stated, (const char *const *)keys, "a fleet", error);
}

struct settings *settings_from_json(const json_t *stated, GError **error)
{
    g_autoptr(settings_auto) settings = g_atomic_rc_box_new0(struct settings);
    if (!check_keys(stated, error) || !(settings->schema = schema_from_json(stated, error)))
        return NULL;
    const struct step_rules *rules = &settings->schema->rules;
    settings->stale_us =
        rules->clock == CLOCK_CYCLE
            ? CYCLE_STALE_SECONDS * MICROSECONDS_PER_SECOND
            : MAX(rules->hold + 2 * rules->step, LEAST_STALE_SECONDS * MICROSECONDS_PER_SECOND);
    settings->future_us = FUTURE_SECONDS * MICROSECONDS_PER_SECOND;
    if (!read_seconds(stated, "stale_seconds", &settings->stale_us, error) ||
        !read_seconds(stated, "future_seconds", &settings->future_us, error))
        return NULL;

    settings->json = json_deep_copy(settings->schema->json);
    for (const char *const *key = own_keys; *key; key++)
        if (json_stated(stated, *key))
            json_object_set_new(settings->json, *key, json_deep_copy(json_stated(stated, *key)));
    return g_steal_pointer(&settings);
}

json_t *settings_json_for_model(const struct schema *model)
{
    json_t *stated = json_deep_copy(model->json);
    json_object_del(stated, "stuck_steps"); /* each model brings its own, from its training data */
    return stated;
}

int64_t settings_latest_clock(const struct settings *settings, int64_t now_us)
{
    return settings->schema->rules.clock == CLOCK_TIME ? now_us + settings->future_us : INT64_MAX;
}

struct settings *settings_ref(const struct settings *settings)
{
    return g_atomic_rc_box_acquire((struct settings *)settings);
}

static void clear(void *box)
{
    struct settings *settings = box;
    schema_unref(settings->schema);
    json_decref(settings->json);
}

void settings_unref(struct settings *settings)
{
    if (settings)
        g_atomic_rc_box_release_full(settings, clear);
}
