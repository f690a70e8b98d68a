#include "daemon/fleet/settings.h"

#include "daemon/error.h"
#include "daemon/limits.h"

#define CYCLE_STALE_SECONDS DAY_SECONDS
#define LEAST_STALE_SECONDS 60 /* collectors send in batches, some seconds apart */
#define LONGEST_SECONDS 1e10

static const char *const own_keys[] = {"stale_seconds", "future_seconds", "alarms",
                                       "retraining",    "retention",      NULL};

static gboolean read_seconds(const json_t *stated, const char *key, int64_t *span_us,
                             GError **error)
{
    double seconds = (double)*span_us / MICROSECONDS_PER_SECOND;
    if (!json_read_number(stated, key, 0.001, LONGEST_SECONDS, &seconds, error))
        return FALSE;
    *span_us = llround(seconds * MICROSECONDS_PER_SECOND);
    return TRUE;
}

static gboolean read_days(const json_t *stated, const char *key, int64_t *span_us, GError **error)
{
    double days = 0;
    if (!json_read_number(stated, key, 1e-6, LONGEST_SECONDS / DAY_SECONDS, &days, error))
        return FALSE;
    *span_us = llround(days * DAY_SECONDS * MICROSECONDS_PER_SECOND);
    return TRUE;
}

static gboolean read_retraining(const json_t *stated, struct retraining *retraining, GError **error)
{
    static const char *const keys[] = {"every_days", "after_failures", "promote", NULL};
    double failures = 0;
    if (!stated)
        return TRUE;
    if (!json_check_keys(stated, keys, "\"retraining\"", error) ||
        !read_days(stated, "every_days", &retraining->every_us, error) ||
        !json_read_number(stated, "after_failures", 1, 1e9, &failures, error))
        return FALSE;
    retraining->after_failures = (size_t)failures;
    const json_t *promote = json_stated(stated, "promote");
    retraining->promotes = g_strcmp0(json_string_value(promote), "if_better") == 0;
    return !promote || retraining->promotes ||
           g_strcmp0(json_string_value(promote), "manual") == 0 ||
           fail(error, RULD_ERROR_INVALID, "\"promote\" must be \"manual\" or \"if_better\"");
}

static gboolean read_retention(const json_t *stated, struct retention *retention, GError **error)
{
    static const char *const keys[] = {"lives_days", "predictions_days", "failures", NULL};
    if (!stated)
        return TRUE;
    if (!json_check_keys(stated, keys, "\"retention\"", error) ||
        !read_days(stated, "lives_days", &retention->lives_us, error) ||
        !read_days(stated, "predictions_days", &retention->predictions_us, error))
        return FALSE;
    const json_t *failures = json_stated(stated, "failures");
    retention->failures = g_strcmp0(json_string_value(failures), "delete") == 0;
    return !failures || retention->failures ||
           g_strcmp0(json_string_value(failures), "keep") == 0 ||
           fail(error, RULD_ERROR_INVALID, "\"failures\" must be \"keep\" or \"delete\"");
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
    settings->future_us = LIMIT_FUTURE_SECONDS * MICROSECONDS_PER_SECOND;
    if (!read_seconds(stated, "stale_seconds", &settings->stale_us, error) ||
        !read_seconds(stated, "future_seconds", &settings->future_us, error) ||
        !watch_rules_from_json(json_stated(stated, "alarms"), settings->schema, &settings->watch,
                               error) ||
        !read_retraining(json_stated(stated, "retraining"), &settings->retraining, error) ||
        !read_retention(json_stated(stated, "retention"), &settings->retention, error))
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
