#include "daemon/fleet/alarms.h"

#include "daemon/fleet/alarm_book.h"
#include "daemon/fleet/report.h"

#define BACKFILL_QUIET_US (2 * MICROSECONDS_PER_SECOND)

/* A cycle has no date, so a feed that always sends several looks like backfill for ever. */
#define BACKFILL_LONGEST_US (60 * MICROSECONDS_PER_SECOND)

/* An asset whose readings are old, but still arriving, is not silent. */
#define ARRIVING_US (600 * MICROSECONDS_PER_SECOND)

/* This many quiet assets, or half of a smaller fleet, are one dead feed. */
#define FEED_ASSETS 10

static json_t *facts_of(const struct report *report, char *message)
{
    g_autofree char *text = message;
    g_autoptr(json_t) state = report_to_json(report, NAN);
    json_t *facts = json_pack("{s:s}", "message", text);
    static const char *const keys[] = {"cycle", "time",  "life",  "unit",
                                       "rul",   "lower", "upper", "model"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (json_object_get(state, keys[i]))
            json_object_set(facts, keys[i], json_object_get(state, keys[i]));
    return facts;
}

static char *rul_message(const struct report *report)
{
    const struct pipeline *pipeline = report->pipeline;
    const struct prediction *prediction = &report->outlook.prediction;
    const double units = schema_units_per_step(pipeline->schema);
    const char *unit = schema_unit(pipeline->schema);
    const int decimals = prediction->rul * units < 10 && units != 1;
    const double horizon = pipeline->watch.horizon * units;
    if (!isnan(horizon))
        return g_strdup_printf("%.0f%% chance of failing within %g %s",
                               100 * report_failure_probability(report, horizon), horizon, unit);
    if (isnan(prediction->lower))
        return g_strdup_printf("about %.*f %s left", decimals, prediction->rul * units, unit);
    return g_strdup_printf("about %.*f %s left, perhaps only %.*f", decimals,
                           prediction->rul * units, unit, decimals, prediction->lower * units);
}

static char *sensor_message(const struct report *report)
{
    g_autoptr(json_t) faults = report_faults_to_json(report);
    GString *message = g_string_new(NULL);
    for (size_t i = 0; i < MIN(json_array_size(faults), 5); i++) {
        const json_t *fault = json_array_get(faults, i);
        g_string_append_printf(message, "%s%s is %s", i ? ", " : "",
                               json_string_value(json_object_get(fault, "sensor")),
                               json_string_value(json_object_get(fault, "fault")));
    }
    if (json_array_size(faults) > 5)
        g_string_append_printf(message, ", and %zu more", json_array_size(faults) - 5);
    return g_string_free(message, FALSE);
}

/* Whether the life that the alarm was raised in is over. */
static gboolean was_maintained(const struct alarm *alarm, const struct track *track)
{
    for (guint i = track->events->len; i-- > 0;) {
        const struct event *event = &g_array_index(track->events, struct event, i);
        if (position_compare(event->at, alarm->at) < 0)
            break;
        if (event_ends_life(event->kind))
            return TRUE;
    }
    return track->now.at.run > alarm->at.run;
}

static void follow_rul(struct alarm_book *book, struct asset *asset, const struct report *report,
                       gboolean may_raise)
{
    const struct outlook *outlook = &report->outlook;
    const struct watch_rules *rules = &report->pipeline->watch;
    struct alarm *alarm = asset->alarms[ALARM_RUL];
    const gboolean renewed = alarm && outlook->life > alarm->life && /* by a back-dated event */
                             streaks_level(&outlook->streaks, rules, LEVEL_NONE) == LEVEL_NONE &&
                             outlook->streaks.clear[LEVEL_WARNING];
    if (alarm && (renewed || was_maintained(alarm, asset->track)))
        alarm_book_clear(book, g_steal_pointer(&alarm), "maintenance");
    if (!outlook->predicted || !may_raise)
        return;
    const enum alarm_level present = alarm ? alarm->level : LEVEL_NONE;
    const enum alarm_level level = streaks_level(&outlook->streaks, rules, present);
    if (level == LEVEL_NONE)
        alarm_book_clear(book, alarm, "recovered");
    else if (level != present)
        alarm_book_raise(book, asset->fleet, asset, ALARM_RUL, level,
                         facts_of(report, rul_message(report)));
}

static void follow_sensors(struct alarm_book *book, struct asset *asset,
                           const struct report *report, gboolean may_raise)
{
    /* The open step may still be waiting for some of its sensors, so only closed ones count. */
    const struct streaks *closed = &asset->track->memory.closed.streaks;
    const uint8_t persistence = report->pipeline->watch.persistence;
    struct alarm *alarm = asset->alarms[ALARM_SENSOR];
    if (report->outlook.phase == LIFE_ENDED)
        alarm_book_clear(book, alarm, "maintenance");
    else if (alarm && closed->sound >= persistence)
        alarm_book_clear(book, alarm, "recovered");
    else if (!alarm && may_raise && closed->faulty >= persistence && report->outlook.faults &&
             report->outlook.running && report->outlook.phase == LIFE_RUNNING)
        alarm_book_raise(book, asset->fleet, asset, ALARM_SENSOR, LEVEL_WARNING,
                         facts_of(report, sensor_message(report)));
}

static void clear_all(struct alarm_book *book, struct asset *asset, const char *reason)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(asset->alarms); kind++)
        alarm_book_clear(book, asset->alarms[kind], reason);
}

void alarms_forget_asset(struct site *site, struct asset *asset)
{
    clear_all(site->alarms, asset, "deleted");
}

/* Whether readings are expected of it. */
static gboolean is_watched(const struct outlook *outlook)
{
    return outlook->running && outlook->phase == LIFE_RUNNING;
}

static gboolean is_quiet(const struct streaks *streaks)
{
    return !streaks->beyond[LEVEL_WARNING] && !streaks->faulty;
}

void alarms_follow(struct site *site, struct asset *asset, gboolean backfill)
{
    const gboolean alarmed =
        asset->alarms[ALARM_RUL] || asset->alarms[ALARM_SENSOR] || asset->alarms[ALARM_STALE];
    if (!backfill)
        asset->put_off_us = 0;
    else if (!asset->put_off_us)
        asset->put_off_us = g_get_real_time();
    if (!asset->track || (!alarmed && is_quiet(&asset->track->now.streaks)))
        return;

    const int64_t now_us = g_get_real_time();
    struct report report;
    const gboolean has_readings = report_asset(asset, now_us, &report);
    if (!has_readings || !asset->fleet->pipeline->watch.enabled) {
        clear_all(site->alarms, asset, has_readings ? "disabled" : "deleted");
        return;
    }
    follow_rul(site->alarms, asset, &report, !backfill);
    follow_sensors(site->alarms, asset, &report, !backfill);
    if (report.outlook.phase != LIFE_RUNNING)
        alarm_book_clear(site->alarms, asset->alarms[ALARM_STALE], "maintenance");
    else if (now_us - report.newest_us <= asset->fleet->settings->stale_us)
        alarm_book_clear(site->alarms, asset->alarms[ALARM_STALE], "recovered");
}

static gboolean is_due(const struct asset *asset, int64_t now_us)
{
    return now_us - asset->heard_us > BACKFILL_QUIET_US ||
           (asset->fleet->settings->schema->rules.clock == CLOCK_CYCLE &&
            now_us - asset->put_off_us > BACKFILL_LONGEST_US);
}

/* Of the assets that have no alarm for it yet. */
struct silence {
    size_t watched;
    size_t quiet;     /* for half the limit, and so likely to go stale along with the others */
    GPtrArray *stale; /* past the limit */
};

static void survey(struct site *site, struct asset *asset, int64_t now_us, struct silence *silence)
{
    if (asset->put_off_us && is_due(asset, now_us))
        alarms_follow(site, asset, FALSE);
    const struct track *track = asset->track;
    if (!track || !stepper_started(track->stepper) || !is_watched(&track->now) ||
        asset->alarms[ALARM_STALE])
        return;
    const int64_t limit_us = asset->fleet->settings->stale_us;
    const int64_t silent_us = now_us - asset_newest_us(asset);
    silence->watched++;
    silence->quiet += silent_us > limit_us / 2;
    if (silent_us > limit_us && now_us - asset->heard_us > MIN(limit_us, ARRIVING_US))
        g_ptr_array_add(silence->stale, asset);
}

static void follow_silence(struct site *site, struct fleet *fleet, const struct silence *silence,
                           int64_t now_us)
{
    const gboolean together = silence->quiet >= 2 && (silence->quiet >= FEED_ASSETS ||
                                                      2 * silence->quiet >= silence->watched);
    if (together && (silence->stale->len || fleet->feed_alarm)) {
        fleet->feed_dead_us = now_us;
        g_autofree char *message =
            g_strdup_printf("%zu of %zu assets have gone quiet together; check the feed",
                            silence->quiet, silence->watched);
        if (!fleet->feed_alarm)
            alarm_book_raise(site->alarms, fleet, NULL, ALARM_FEED, LEVEL_WARNING,
                             json_pack("{s:s}", "message", message));
        return;
    }
    /* A feed that comes back brings its assets one by one. */
    if (fleet->feed_alarm && silence->stale->len &&
        now_us - fleet->feed_dead_us < fleet->settings->stale_us / 2)
        return;
    alarm_book_clear(site->alarms, fleet->feed_alarm, "recovered");
    for (guint i = 0; i < silence->stale->len; i++) {
        struct asset *asset = silence->stale->pdata[i];
        struct report report;
        report_asset(asset, now_us, &report);
        alarm_book_raise(site->alarms, fleet, asset, ALARM_STALE, LEVEL_WARNING,
                         facts_of(&report, g_strdup("readings have stopped")));
    }
}

static void tick_fleet(struct site *site, struct fleet *fleet, int64_t now_us)
{
    if (!fleet->pipeline->watch.enabled) {
        alarm_book_clear(site->alarms, fleet->feed_alarm, "disabled");
        return;
    }
    g_autoptr(GPtrArray) stale = g_ptr_array_new();
    struct silence silence = {.stale = stale};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, fleet->assets);
    for (void *asset; g_hash_table_iter_next(&iterator, NULL, &asset);)
        survey(site, asset, now_us, &silence);
    if (!fleet->starting)
        follow_silence(site, fleet, &silence, now_us);
}

void alarms_tick(struct site *site)
{
    const int64_t now_us = g_get_real_time();
    alarm_book_tick(site->alarms, now_us);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, site->fleets);
    for (void *fleet; g_hash_table_iter_next(&iterator, NULL, &fleet);)
        tick_fleet(site, fleet, now_us);
}
