#include "daemon/fleet/alarms.h"

#include "daemon/fleet/alarm_book.h"
#include "daemon/fleet/report.h"

#define BACKFILL_QUIET_US (2 * MICROSECONDS_PER_SECOND)

/* A feed that always sends several cycles, or whose clock is behind, looks like backfill for ever.
 */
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
    /* One reading at the counter's start may be a mere correction. */
    const struct streaks *streaks = &track->now.streaks;
    return track->now.at.run > alarm->at.run && !streaks->beyond[LEVEL_WARNING] &&
           MAX(streaks->sound, streaks->faulty) >= track->pipeline->watch.persistence;
}

static void follow_rul(struct alarm_book *book, struct asset *asset, const struct report *report,
                       gboolean may_raise)
{
    const struct outlook *outlook = &report->outlook;
    const struct watch_rules *rules = &report->pipeline->watch;
    struct alarm *alarm = asset->alarms[ALARM_RUL];
    const gboolean renewed = alarm && outlook->life > alarm->life &&
                             outlook->at.run == alarm->at.run && /* by a back-dated event */
                             streaks_level(&outlook->streaks, rules, LEVEL_NONE) == LEVEL_NONE &&
                             outlook->streaks.clear[LEVEL_WARNING];
    if (alarm && (renewed || was_maintained(alarm, asset->track)))
        alarm_book_clear(book, g_steal_pointer(&alarm), "maintenance");
    if (!outlook->predicted || isnan(outlook->prediction.rul) || !may_raise)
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

static void put_off(struct asset *asset, int64_t now_us)
{
    asset->put_off_us = now_us;
    asset->put_off_newest_us = asset->track ? asset_newest_us(asset) : 0;
}

void alarms_follow(struct site *site, struct asset *asset, gboolean backfill)
{
    const gboolean alarmed =
        asset->alarms[ALARM_RUL] || asset->alarms[ALARM_SENSOR] || asset->alarms[ALARM_STALE];
    if (!backfill)
        asset->put_off_us = 0;
    else if (!asset->put_off_us)
        put_off(asset, g_get_real_time());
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

/* History comes far faster than it was made; a feed that merely lags does not. */
static void review_backfill(struct site *site, struct asset *asset, int64_t now_us)
{
    const int64_t waited_us = now_us - asset->put_off_us;
    const gboolean long_waited = asset->track && waited_us > BACKFILL_LONGEST_US;
    const int64_t pace_us = 2 * waited_us + asset->fleet->settings->schema->rules.step;
    if (now_us - asset->heard_us > BACKFILL_QUIET_US ||
        (long_waited && asset_newest_us(asset) - asset->put_off_newest_us <= pace_us))
        alarms_follow(site, asset, FALSE);
    else if (long_waited)
        put_off(asset, now_us);
}

/* Among the assets that have no stale alarm. */
struct silence {
    size_t watched;
    size_t in_dead_feed;
    GPtrArray *quiet; /* others, silent for half the limit, so likely to go stale together */
    size_t stale;     /* of those */
};

static gboolean is_stale(const struct asset *asset, int64_t now_us)
{
    const int64_t limit_us = asset->fleet->settings->stale_us;
    return now_us - asset_newest_us(asset) > limit_us &&
           now_us - asset->heard_us > MIN(limit_us, ARRIVING_US);
}

static void survey(struct asset *asset, int64_t now_us, struct silence *silence)
{
    const struct track *track = asset->track;
    const gboolean watched = track && stepper_started(track->stepper) && is_watched(&track->now) &&
                             !asset->alarms[ALARM_STALE];
    const gboolean quiet =
        watched && now_us - asset_newest_us(asset) > asset->fleet->settings->stale_us / 2;
    asset->in_dead_feed &= quiet && asset->fleet->feed_alarm;
    silence->watched += watched;
    silence->in_dead_feed += asset->in_dead_feed;
    if (quiet && !asset->in_dead_feed) {
        g_ptr_array_add(silence->quiet, asset);
        silence->stale += is_stale(asset, now_us);
    }
}

static gboolean is_a_feed(size_t quiet, const struct silence *silence)
{
    return quiet >= 2 && (quiet >= FEED_ASSETS || 2 * quiet >= silence->watched);
}

/* It is critical when half of the fleet is in it. */
static void raise_feed(struct site *site, struct fleet *fleet, struct silence *silence)
{
    for (guint i = 0; i < silence->quiet->len; i++)
        ((struct asset *)silence->quiet->pdata[i])->in_dead_feed = true;
    silence->in_dead_feed += silence->quiet->len;
    g_ptr_array_set_size(silence->quiet, 0);
    const enum alarm_level level =
        2 * silence->in_dead_feed >= silence->watched ? LEVEL_CRITICAL : LEVEL_WARNING;
    g_autofree char *message =
        g_strdup_printf("%zu of %zu assets have gone quiet together; check the feed",
                        silence->in_dead_feed, silence->watched);
    if (!fleet->feed_alarm || level > fleet->feed_alarm->level)
        alarm_book_raise(site->alarms, fleet, NULL, ALARM_FEED, level,
                         json_pack("{s:s}", "message", message));
}

static void follow_silence(struct site *site, struct fleet *fleet, struct silence *silence,
                           int64_t now_us)
{
    if (silence->stale && is_a_feed(silence->quiet->len, silence))
        raise_feed(site, fleet, silence);
    if (is_a_feed(silence->in_dead_feed, silence))
        fleet->feed_dead_us = now_us;
    /* A feed that comes back brings its assets one by one. */
    else if (!silence->in_dead_feed || now_us - fleet->feed_dead_us > fleet->settings->stale_us / 2)
        alarm_book_clear(site->alarms, fleet->feed_alarm, "recovered");
    for (guint i = 0; i < silence->quiet->len; i++) {
        struct asset *asset = silence->quiet->pdata[i];
        struct report report;
        if (is_stale(asset, now_us) && report_asset(asset, now_us, &report))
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
    g_autoptr(GPtrArray) quiet = g_ptr_array_new();
    struct silence silence = {.quiet = quiet};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, fleet->assets);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct asset *asset = value;
        if (asset->put_off_us)
            review_backfill(site, asset, now_us);
        survey(asset, now_us, &silence);
    }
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
