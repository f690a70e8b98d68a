#include "daemon/fleet/report.h"

#include "daemon/fleet/live.h"
#include "daemon/formats/clock.h"

const char *const asset_status_names[STATUS_COUNT] = {
    [STATUS_OK] = "ok",
    [STATUS_WARMING_UP] = "warming_up",
    [STATUS_DEGRADED] = "degraded",
    [STATUS_OUT_OF_RANGE] = "out_of_range",
    [STATUS_STALE] = "stale",
    [STATUS_OFF] = "off",
    [STATUS_REBUILDING] = "rebuilding",
    [STATUS_NO_MODEL] = "no_model",
    [STATUS_ENDED] = "ended",
};

enum asset_status asset_status_of_step(const struct prediction *prediction, gboolean faults,
                                       gboolean gives_rul)
{
    if (faults)
        return STATUS_DEGRADED;
    if (!gives_rul)
        return STATUS_NO_MODEL;
    if (prediction->out_of_range || isnan(prediction->rul))
        return STATUS_OUT_OF_RANGE;
    return prediction->warming_up ? STATUS_WARMING_UP : STATUS_OK;
}

static enum asset_status status_of(const struct report *report, const struct fleet *fleet,
                                   int64_t now_us)
{
    const struct outlook *outlook = &report->outlook;
    if (outlook->phase == LIFE_ENDED)
        return STATUS_ENDED;
    if (!report->pipeline->model)
        return fleet->pipeline->model ? STATUS_REBUILDING : STATUS_NO_MODEL;
    if (now_us - report->newest_us > fleet->settings->stale_us)
        return STATUS_STALE;
    if (!outlook->running)
        return STATUS_OFF;
    const gboolean gives_rul = pipeline_gives_rul(report->pipeline);
    if (outlook->phase == LIFE_RENEWED)
        return gives_rul ? STATUS_WARMING_UP : STATUS_NO_MODEL;
    return asset_status_of_step(&outlook->prediction, outlook->faults != 0, gives_rul);
}

gboolean report_asset(const struct asset *asset, int64_t now_us, struct report *report)
{
    const struct track *track = asset->track;
    *report = (struct report){
        .asset = asset->name, .pipeline = asset->fleet->pipeline, .status = STATUS_REBUILDING};
    for (size_t kind = 0; kind < G_N_ELEMENTS(asset->alarms) && !report->alarm.id; kind++)
        if (asset->alarms[kind])
            report->alarm = alarm_summarise(asset->alarms[kind]);
    if (!track)
        return TRUE;
    if (!stepper_started(track->stepper))
        return FALSE;
    report->known = TRUE;
    report->pipeline = track->pipeline;
    report->outlook = track->now;
    report->outlook.predicted &= track->now.phase == LIFE_RUNNING;
    if (track->now.faults)
        report->health = wave_view(live_wave(track->pipeline), track)->health;
    report->newest_us = asset_newest_us(asset);
    report->jumps = track_jumps(track);
    report->status = status_of(report, asset->fleet, now_us);
    return TRUE;
}

double report_failure_probability(const struct report *report, double horizon)
{
    if (!report->outlook.predicted)
        return NAN;
    return model_failure_probability(report->pipeline->model, &report->outlook.prediction,
                                     horizon / schema_units_per_step(report->pipeline->schema));
}

json_t *report_faults_to_json(const struct report *report)
{
    static const char *const names[] = {
        [SENSOR_MISSING] = "missing", [SENSOR_STUCK] = "stuck", [SENSOR_IMPOSSIBLE] = "impossible"};
    const struct pipeline *pipeline = report->pipeline;
    json_t *faults = json_array();
    for (size_t i = 0; report->health && i < pipeline->input_count; i++) {
        const size_t sensor = pipeline->inputs[i];
        if (report->health[sensor] >= SENSOR_MISSING)
            json_array_append_new(faults, json_pack("{s:s, s:s}", "sensor",
                                                    pipeline->schema->sensors[sensor], "fault",
                                                    names[report->health[sensor]]));
    }
    return faults;
}

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value ? value : json_null());
}

json_t *report_to_json(const struct report *report, double horizon)
{
    const struct pipeline *pipeline = report->pipeline;
    const struct schema *schema = pipeline->schema;
    const struct outlook *outlook = &report->outlook;
    const struct prediction *prediction =
        outlook->predicted && !isnan(outlook->prediction.rul) ? &outlook->prediction : NULL;
    const gboolean known = report->known;

    json_t *object = json_object();
    put(object, "asset", json_string_nocheck(report->asset));
    put(object, "status", json_string_nocheck(asset_status_names[report->status]));
    put(object, schema_clock_field(schema),
        known ? clock_to_json(schema->rules.clock, step_start(&schema->rules, outlook->at.clock))
              : NULL);
    put(object, "unit", json_string_nocheck(schema_unit(schema)));
    put(object, "rul", prediction ? pipeline_span_json(pipeline, prediction->rul) : NULL);
    put(object, "lower", prediction ? pipeline_span_json(pipeline, prediction->lower) : NULL);
    put(object, "upper", prediction ? pipeline_span_json(pipeline, prediction->upper) : NULL);
    put(object, "basis", prediction ? json_string_nocheck(prediction_basis(prediction)) : NULL);
    put(object, "model", pipeline->model ? json_integer(pipeline->version) : NULL);
    if (!isnan(horizon))
        put(object, "failure_probability",
            json_measure(report_failure_probability(report, horizon)));
    put(object, "cap",
        pipeline->model ? pipeline_span_json(pipeline, model_cap(pipeline->model)) : NULL);
    put(object, "trend", prediction ? json_measure(outlook->trend) : NULL);
    put(object, "regime",
        prediction && model_has_lstm(pipeline->model) ? json_integer(prediction->regime) : NULL);
    put(object, "life", known ? json_integer(outlook->life) : NULL);
    put(object, "age",
        known && outlook->phase == LIFE_RUNNING ? pipeline_span_json(pipeline, outlook->age)
                                                : NULL);
    if (schema->rules.clock == CLOCK_CYCLE)
        put(object, "run", known ? json_integer(outlook->at.run) : NULL);
    put(object, "updated", known ? clock_to_json(CLOCK_TIME, report->newest_us) : NULL);
    put(object, "faults", report_faults_to_json(report));
    put(object, "alarm", alarm_summary_to_json(report->alarm));
    if (report->jumps)
        put(object, "set_aside", json_integer(report->jumps));
    return object;
}

struct roster *roster_take(const struct fleet *fleet, int64_t now_us)
{
    struct roster *roster = g_new(struct roster, 1);
    *roster = (struct roster){
        .reports = g_array_sized_new(FALSE, FALSE, sizeof(struct report),
                                     g_hash_table_size(fleet->assets)),
        .bytes = g_string_chunk_new(4096),
        .pipelines = g_ptr_array_new_with_free_func((GDestroyNotify)pipeline_unref),
    };
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, fleet->assets);
    for (void *asset; g_hash_table_iter_next(&iterator, NULL, &asset);) {
        struct report report;
        if (!report_asset(asset, now_us, &report))
            continue;
        report.asset = g_string_chunk_insert(roster->bytes, report.asset);
        if (report.health)
            report.health = (const uint8_t *)g_string_chunk_insert_len(
                roster->bytes, (const char *)report.health,
                (gssize)report.pipeline->schema->rules.sensors);
        if (!g_ptr_array_find(roster->pipelines, report.pipeline, NULL))
            g_ptr_array_add(roster->pipelines, pipeline_ref(report.pipeline));
        g_array_append_val(roster->reports, report);
    }
    return roster;
}

void roster_free(struct roster *roster)
{
    if (!roster)
        return;
    g_array_unref(roster->reports);
    g_string_chunk_free(roster->bytes);
    g_ptr_array_unref(roster->pipelines);
    g_free(roster);
}
