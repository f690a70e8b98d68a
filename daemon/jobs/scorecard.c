#include "daemon/jobs/scorecard.h"

#include "core/rul/metrics.h"
#include "daemon/fleet/alarm.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/events.h"
#include "daemon/jobs/drift.h"
#include "daemon/jobs/harvest.h"
#include "daemon/store/alarm_log.h"

#define LIVES_LISTED 200
/* A counter does not tell how old a reading is. One that comes with more steps than this, or than
 * half its life, is the last of a stretch of history. */
#define HISTORY_STEPS 32

struct scorecard {
    const struct pipeline *pipeline;
    double units;
    GHashTable *caps; /* model version to its cap in users' units, as JSON */
    struct metrics metrics;
    size_t failures, replaced, replaced_after_alarm, recovered;
    struct tally warning_time;
    double shortest_warning;
    json_t *lives;
};

static void keep_rul_alarm(const struct alarm_row *row, json_t *document, void *alarms)
{
    if (g_strcmp0(json_string_value(json_object_get(document, "kind")),
                  alarm_kind_names[ALARM_RUL]) != 0)
        return;
    struct alarm *alarm = alarm_from_document(document);
    alarm->at = row->at;
    g_ptr_array_add(alarms, alarm);
}

static gboolean has_recovered(const struct alarm *alarm)
{
    g_autoptr(json_t) document = alarm_document(alarm);
    const json_t *reason = json_object_get(json_object_get(document, "cleared"), "reason");
    return g_strcmp0(json_string_value(reason), "recovered") == 0;
}

/* From the alarm that stood when the life ended, to that end; NaN if none did. */
static double warning_time(const struct scorecard *card, const struct recorded_life *life,
                           const GPtrArray *alarms)
{
    for (guint i = 0; i < alarms->len; i++) {
        const struct alarm *alarm = alarms->pdata[i];
        if (has_recovered(alarm) || position_compare(alarm->at, life->at[0]) < 0)
            continue;
        for (size_t step = 0; step < life->life.steps; step++)
            if (position_compare(life->at[step], alarm->at) >= 0)
                return (double)(life->life.end - life->life.elapsed[step]) * card->units;
    }
    return NAN;
}

/* The life's predictions that were issued live. Each is held against the cap of its own model. */
static GArray *forecasts_of(const struct scorecard *card, const struct recorded_life *life,
                            struct cursor *log)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct forecast));
    const size_t history = MIN(HISTORY_STEPS, life->life.steps / 2);
    for (size_t step = 0, late = 0; step < life->life.steps; step++) {
        const struct record *record = cursor_seek(log, life->at[step]);
        const gboolean ends_history = late > history;
        late = !record || (record->flags & ISSUED_BACKFILL) ? late + 1 : 0;
        if (late || ends_history)
            continue;
        const struct issued issued = record_issued(record);
        const json_t *cap = g_hash_table_lookup(card->caps, GUINT_TO_POINTER(issued.model));
        struct forecast row = {.truth = (double)(life->life.end - life->life.elapsed[step]) *
                                        card->units,
                               .rul = issued.rul,
                               .lower = issued.lower,
                               .upper = issued.upper};
        if (json_is_number(cap))
            row.truth = fmin(row.truth, json_number_value(cap));
        if (!isnan(row.rul))
            g_array_append_val(rows, row);
    }
    return rows;
}

static void score_life(struct scorecard *card, const char *asset, const struct recorded_life *life,
                       const GPtrArray *alarms, struct cursor *log)
{
    g_autoptr(GArray) rows = forecasts_of(card, life, log);
    if (rows->len == 0)
        return;
    const double warning = warning_time(card, life, alarms);
    double rmse = NAN;
    if (life->life.failed) {
        const struct forecast_life forecasts = {.rows = (const struct forecast *)rows->data,
                                                .count = rows->len,
                                                .length =
                                                    (double)(life->life.end + 1) * card->units,
                                                .failed = true};
        rmse = sqrt(metrics_add_life(&card->metrics, &forecasts) / rows->len);
        card->failures++;
        card->shortest_warning = fmin(card->shortest_warning, warning);
        card->warning_time.count += !isnan(warning);
        card->warning_time.sum += isnan(warning) ? 0 : warning;
    } else {
        card->replaced++;
        card->replaced_after_alarm += !isnan(warning);
    }
    const struct schema *schema = card->pipeline->schema;
    if (json_array_size(card->lives) < LIVES_LISTED)
        json_array_append_new(
            card->lives, json_pack("{s:s, s:I, s:s, s:o, s:I, s:o, s:o}", "asset", asset, "life",
                                   (json_int_t)life->number, "ended_by",
                                   event_kind_name(life->ending.kind), schema_clock_field(schema),
                                   clock_to_json(schema->rules.clock, life->ending.at.clock),
                                   "predictions", (json_int_t)rows->len, "rmse", json_measure(rmse),
                                   "warning_time", json_measure(warning)));
}

static void score_asset(struct store_reader *reader, struct scorecard *card, uint32_t fleet,
                        const struct listed_asset *asset, struct drift *drift)
{
    g_autoptr(snapshot_auto) snapshot =
        snapshot_take(reader, asset->id, card->pipeline->schema->rules.sensors);
    g_autoptr(GPtrArray) alarms = g_ptr_array_new_with_free_func((GDestroyNotify)alarm_free);
    store_visit_asset_alarms(reader, fleet, asset->id, keep_rul_alarm, alarms);
    for (guint i = 0; i < alarms->len; i++)
        card->recovered += has_recovered(alarms->pdata[i]);

    g_autoptr(GPtrArray) lives = harvest_lives(reader, snapshot, card->pipeline);
    g_auto(cursor_auto) log = cursor_open(reader, snapshot, SERIES_ISSUED, POSITION_FIRST);
    for (guint i = 0; i < lives->len; i++) {
        const struct recorded_life *life = lives->pdata[i];
        if (life->ended)
            score_life(card, asset->name, life, alarms, &log);
        else if (i + 1 == lives->len)
            drift_add(drift, &life->life);
    }
}

json_t *scorecard_run(struct store_reader *reader, uint32_t fleet, const struct pipeline *pipeline,
                      const atomic_bool *abort, GError **error)
{
    g_autoptr(json_t) models = store_list_models(reader, fleet);
    g_autoptr(GHashTable) caps = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(models); i++) {
        const json_t *model = json_array_get(models, i);
        g_hash_table_insert(caps,
                            GINT_TO_POINTER(json_integer_value(json_object_get(model, "version"))),
                            json_object_get(model, "cap"));
    }
    const double units = schema_units_per_step(pipeline->schema);
    const double cap = pipeline->model ? model_cap(pipeline->model) * units : INFINITY;
    const struct metrics_rules rules = metrics_rules_for(cap, isfinite(cap) ? cap : units, units);
    g_autoptr(json_t) lives = json_array();
    struct scorecard card = {.pipeline = pipeline,
                             .units = units,
                             .caps = caps,
                             .metrics = metrics_start(&rules),
                             .shortest_warning = NAN,
                             .lives = lives};
    g_autoptr(drift_auto) drift = drift_new(pipeline);
    g_autoptr(GArray) assets = store_find_assets(reader, fleet, NULL);
    for (guint i = 0; i < assets->len && !*abort; i++)
        score_asset(reader, &card, fleet, &g_array_index(assets, struct listed_asset, i), drift);
    if (*abort)
        return fail_null(error, RULD_ERROR_BUSY, "the daemon is stopping");

    const struct metrics *metrics = &card.metrics;
    return json_pack(
        "{s:s, s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:I, s:I, s:{s:o, s:o}, s:I, s:I, s:I, s:O, s:o}",
        "unit", schema_unit(pipeline->schema), "failures", (json_int_t)card.failures, "predictions",
        (json_int_t)metrics->all.squared.count, "rmse",
        json_measure(error_tally_rmse(&metrics->all)), "mae",
        json_measure(tally_mean(metrics->all.absolute)), "bias",
        json_measure(tally_mean(metrics->all.bias)), "coverage",
        json_measure(tally_mean(metrics->interval.coverage)), "width",
        json_measure(tally_mean(metrics->interval.width)), "warned",
        (json_int_t)card.warning_time.count, "missed",
        (json_int_t)(card.failures - card.warning_time.count), "warning_time", "mean",
        json_measure(tally_mean(card.warning_time)), "shortest",
        json_measure(card.shortest_warning), "replaced", (json_int_t)card.replaced,
        "replaced_after_alarm", (json_int_t)card.replaced_after_alarm, "false_alarms",
        (json_int_t)card.recovered, "lives", lives, "drift", drift_to_json(drift));
}
