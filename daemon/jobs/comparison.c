#include "daemon/jobs/comparison.h"

#include "daemon/jobs/harvest.h"
#include "daemon/model/score.h"

#define FEWEST_LIVES 5
#define LIVES_BYTES ((size_t)64 << 20)
#define POINTS 500
#define CHANGES_LISTED 200
#define PREVIEW_LIVES 64 /* go through the model together */

enum side {
    CANDIDATE,
    ACTIVE,
    SIDES
};

struct comparison {
    uint32_t fleet, version;
    const atomic_bool *abort;
    struct settings *settings;
    struct pipeline *pipelines[SIDES]; /* the active one is NULL if there is no model */
    GHashTable *levels;                /* asset id to the level of its RUL alarm */

    GPtrArray *trial[SIDES]; /* the same lives, as each side sees them */
    size_t trial_bytes;
    GPtrArray *running, *running_assets; /* lives that wait for the preview */
    size_t change_count;
    json_t *changes;
};

struct comparison *comparison_new(struct site *site, const struct fleet *fleet, uint32_t version)
{
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){
        .fleet = fleet->id,
        .version = version,
        .abort = &site->stopping,
        .settings = settings_ref(fleet->settings),
        .pipelines[ACTIVE] =
            pipeline_gives_rul(fleet->pipeline) && fleet->pipeline->version != version
                ? pipeline_ref(fleet->pipeline)
                : NULL,
        .levels = g_hash_table_new(NULL, NULL),
        .trial = {harvest_list(), harvest_list()},
        .running = harvest_list(),
        .running_assets = g_ptr_array_new(),
        .changes = json_array(),
    };
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, fleet->assets);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct asset *asset = value;
        if (asset->alarms[ALARM_RUL])
            g_hash_table_insert(comparison->levels, GUINT_TO_POINTER(asset->id),
                                GUINT_TO_POINTER(asset->alarms[ALARM_RUL]->level));
    }
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    if (!comparison)
        return;
    for (int side = 0; side < SIDES; side++) {
        pipeline_unref(comparison->pipelines[side]);
        g_ptr_array_unref(comparison->trial[side]);
    }
    settings_unref(comparison->settings);
    g_hash_table_unref(comparison->levels);
    g_ptr_array_unref(comparison->running);
    g_ptr_array_unref(comparison->running_assets);
    json_decref(comparison->changes);
    g_free(comparison);
}

static enum alarm_level level_after(const struct pipeline *pipeline, const struct life *life,
                                    const struct prediction *predictions, enum alarm_level present)
{
    struct streaks streaks = {0};
    for (size_t step = 0; step < life->steps; step++) {
        bool faults = false;
        for (size_t i = 0; i < pipeline->input_count; i++)
            faults |= isnan(life->values[step * pipeline->input_count + i]);
        streaks_count(&streaks, &pipeline->watch, pipeline->model, &predictions[step], faults);
    }
    return pipeline->watch.enabled ? streaks_level(&streaks, &pipeline->watch, present) : present;
}

static void preview(struct comparison *comparison)
{
    const struct pipeline *pipeline = comparison->pipelines[CANDIDATE];
    g_autofree struct life *lives = harvest_views(comparison->running);
    g_autofree struct prediction *all =
        score_predict(pipeline->model, lives, comparison->running->len);
    const struct prediction *predictions = all;
    for (guint i = 0; i < comparison->running->len; predictions += lives[i++].steps) {
        const struct listed_asset *asset = comparison->running_assets->pdata[i];
        const enum alarm_level present =
            GPOINTER_TO_UINT(g_hash_table_lookup(comparison->levels, GUINT_TO_POINTER(asset->id)));
        const enum alarm_level level = level_after(pipeline, &lives[i], predictions, present);
        if (level != present && comparison->change_count++ < CHANGES_LISTED)
            json_array_append_new(
                comparison->changes,
                json_pack("{s:s, s:s, s:s, s:o}", "asset", asset->name, "from",
                          alarm_level_names[present], "to", alarm_level_names[level], "rul",
                          pipeline_span_json(pipeline, predictions[lives[i].steps - 1].rul)));
    }
    g_ptr_array_set_size(comparison->running, 0);
    g_ptr_array_set_size(comparison->running_assets, 0);
}

/* A retraining may have seen any life that is not held out, even if it looks different by now. */
static gboolean is_unseen(const struct model *model, const struct recorded_life *life,
                          gboolean held_out)
{
    g_autoptr(json_t) description = model_describe(model);
    const gboolean retrained =
        json_object_get(json_object_get(description, "provenance"), "training") != NULL;
    return (held_out || !retrained) && !model_trained_on(model, &life->life);
}

static void take_asset(struct store_reader *reader, struct comparison *comparison,
                       const struct listed_asset *asset)
{
    const struct pipeline *active = comparison->pipelines[ACTIVE];
    const struct pipeline *candidate = comparison->pipelines[CANDIDATE];
    g_autoptr(snapshot_auto) snapshot =
        snapshot_take(reader, asset->id, candidate->schema->rules.sensors);
    g_autoptr(GPtrArray) lives = harvest_lives(reader, snapshot, candidate);
    g_autoptr(GPtrArray) rivals =
        active && snapshot->events->len ? harvest_lives(reader, snapshot, active) : harvest_list();
    for (guint i = 0; i < lives->len; i++) {
        const struct recorded_life *life = lives->pdata[i];
        const struct recorded_life *rival = i < rivals->len ? rivals->pdata[i] : NULL;
        if (i + 1 == lives->len && !life->ended) {
            g_ptr_array_add(comparison->running, g_steal_pointer(&lives->pdata[i]));
            g_ptr_array_add(comparison->running_assets, (void *)asset);
        }
        if (!life->life.failed || comparison->trial_bytes > LIVES_BYTES)
            continue;
        const gboolean held_out = harvest_is_held_out(asset->name, snapshot, life);
        const gboolean alike =
            rival && rival->number == life->number && rival->life.steps == life->life.steps;
        if (!is_unseen(candidate->model, life, held_out) ||
            (active && !(alike && is_unseen(active->model, rival, held_out))))
            continue;
        comparison->trial_bytes += life->life.steps * harvest_step_bytes(candidate->input_count);
        g_ptr_array_add(comparison->trial[CANDIDATE], g_steal_pointer(&lives->pdata[i]));
        if (active)
            g_ptr_array_add(comparison->trial[ACTIVE], g_steal_pointer(&rivals->pdata[i]));
    }
    if (comparison->running->len >= PREVIEW_LIVES)
        preview(comparison);
}

/* Some of the rows, evenly spread, for a chart of predicted against true. */
static json_t *points_of(const struct pipeline *pipeline, const struct trial *trial,
                         struct prediction *const predictions[SIDES], double cap)
{
    size_t rows = 0;
    for (size_t i = 0; i < trial->count; i++)
        rows += trial->lives[i].steps;
    json_t *points = json_array();
    for (size_t i = 0, row = 0; i < trial->count; i++) {
        const struct life *life = &trial->lives[i];
        for (size_t step = 0; step < life->steps; step++, row++)
            if (row % (rows / POINTS + 1) == 0)
                json_array_append_new(
                    points,
                    json_pack(
                        "{s:o, s:o, s:o}", "true",
                        pipeline_span_json(pipeline,
                                           fmin(cap, (double)(life->end - life->elapsed[step]))),
                        "candidate", pipeline_span_json(pipeline, predictions[CANDIDATE][row].rul),
                        "active",
                        pipeline_span_json(
                            pipeline, predictions[ACTIVE] ? predictions[ACTIVE][row].rul : NAN)));
    }
    return points;
}

static void put_verdict(json_t *result, size_t lives, const char *rival,
                        enum contest_verdict verdict, const struct score *own,
                        const struct score *other)
{
    static const char *const names[] = {[CONTEST_NOT_BETTER] = "not_better",
                                        [CONTEST_UNCLEAR] = "unclear",
                                        [CONTEST_BETTER] = "better"};
    static const char *const phrases[] = {[CONTEST_NOT_BETTER] = "It is no better than",
                                          [CONTEST_UNCLEAR] = "It may only by luck be better than",
                                          [CONTEST_BETTER] = "It is better than"};
    g_autofree char *reason =
        lives < FEWEST_LIVES
            ? g_strdup_printf("There are too few lives to judge by: %zu failed that no model here "
                              "trained on, and it takes %d.",
                              lives, FEWEST_LIVES)
            : g_strdup_printf(
                  "%s %s: RMSE %.3g against %.3g, on %zu failed lives that neither trained on.",
                  phrases[verdict], rival, error_tally_rmse(&own->metrics.all),
                  error_tally_rmse(&other->metrics.all), lives);
    json_object_update_new(result, json_pack("{s:s, s:s}", "verdict",
                                             lives < FEWEST_LIVES ? "too_few" : names[verdict],
                                             "reason", reason));
}

/* A life law declines outside its ranges. That must not spare a model its errors there, so such a
 * step counts as one with no warning: the cap, or else the life's whole length. */
static struct prediction *predict_every_step(const struct model *model, const struct life *lives,
                                             size_t count, double cap)
{
    struct prediction *all = score_predict(model, lives, count), *said = all;
    for (const struct life *life = lives; life < lives + count; life++)
        for (size_t step = 0; step < life->steps; step++, said++)
            if (isnan(said->rul))
                said->rul = (float)(isfinite(cap) ? cap : (double)life->end);
    return all;
}

static void judge(const struct comparison *comparison, json_t *result)
{
    const struct pipeline *candidate = comparison->pipelines[CANDIDATE];
    const struct pipeline *active = comparison->pipelines[ACTIVE];
    const size_t count = comparison->trial[CANDIDATE]->len;
    const double cap =
        fmin(model_cap(candidate->model), active ? model_cap(active->model) : INFINITY);
    g_autofree struct life *lives = harvest_views(comparison->trial[CANDIDATE]);
    g_autofree struct life *rivals = harvest_views(comparison->trial[ACTIVE]);
    g_autofree struct prediction *said = predict_every_step(candidate->model, lives, count, cap);
    g_autofree struct prediction *rival_said =
        active ? predict_every_step(active->model, rivals, count, cap) : NULL;
    const struct baseline *baseline = model_baseline(candidate->model);
    const struct trial trial =
        score_trial(lives, count, cap, schema_units_per_step(candidate->schema));
    g_auto(score_auto) own = score_predictions(&trial, said);
    g_auto(score_auto) rival = active ? score_predictions(&trial, rival_said) : (struct score){0};
    g_auto(score_auto) by_age =
        baseline ? score_baseline(&trial, said, baseline) : (struct score){0};

    const enum contest_verdict over_age =
        baseline ? score_contest(&trial, &own, &by_age) : CONTEST_UNCLEAR;
    if (active && over_age != CONTEST_NOT_BETTER)
        put_verdict(result, count, "the active model", score_contest(&trial, &own, &rival), &own,
                    &rival);
    else
        put_verdict(result, baseline ? count : 0, "going by age alone", over_age, &own, &by_age);
    if (!pipeline_gives_rul(candidate))
        json_object_update_new(
            result, json_pack("{s:s, s:s}", "verdict", active ? "not_better" : "too_few", "reason",
                              "It gives expected values but no RUL, as no life had failed."));
    json_object_update_new(
        result,
        json_pack("{s:o, s:I, s:{s:o?, s:o?, s:o?}, s:o}", "cap",
                  pipeline_span_json(candidate, cap), "lives", (json_int_t)count, "scores",
                  "candidate", count ? score_metrics_to_json(&own.metrics) : NULL, "active",
                  count && active ? score_metrics_to_json(&rival.metrics) : NULL, "baseline",
                  count && baseline ? score_metrics_to_json(&by_age.metrics) : NULL, "points",
                  points_of(candidate, &trial, (struct prediction *[]){said, rival_said}, cap)));
}

json_t *comparison_run(struct store_reader *reader, struct comparison *comparison, GError **error)
{
    g_autoptr(GBytes) file =
        store_read_model(reader, comparison->fleet, comparison->version, error);
    g_autoptr(model_auto) model = file ? model_from_bytes(file, error) : NULL;
    const struct pipeline *candidate = comparison->pipelines[CANDIDATE] =
        model ? pipeline_new(comparison->settings, model, comparison->version, error) : NULL;
    if (!candidate)
        return NULL;
    g_autoptr(GArray) assets = store_find_assets(reader, comparison->fleet, NULL);
    for (guint i = 0; i < assets->len && !*comparison->abort; i++)
        take_asset(reader, comparison, &g_array_index(assets, struct listed_asset, i));
    if (*comparison->abort)
        return fail_null(error, RULD_ERROR_BUSY, "the daemon is stopping");
    preview(comparison);

    const struct pipeline *active = comparison->pipelines[ACTIVE];
    json_t *result =
        json_pack("{s:i, s:o?, s:s, s:{s:I, s:O}}", "candidate", (int)comparison->version, "active",
                  active ? json_integer(active->version) : NULL, "unit",
                  schema_unit(candidate->schema), "alarm_changes", "total",
                  (json_int_t)comparison->change_count, "assets", comparison->changes);
    judge(comparison, result);
    return result;
}
