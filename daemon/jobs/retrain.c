#include "daemon/jobs/retrain.h"

#include "daemon/jobs/harvest.h"
#include "daemon/model/training.h"

#define LIVES_BYTES ((size_t)128 << 20)
#define SCATTER 2654435761u /* spreads what is left out evenly over the assets */

static gboolean read_options(const json_t *stated, struct training_options *options, GError **error)
{
    static const char *const keys[] = {"preset",  "cap",    "seed",     "epochs", "members",
                                       "sensors", "expect", "life_law", NULL};
    double seed = (double)options->seed;
    double epochs = 0;
    double members = 0;
    if (!json_check_keys(stated, keys, "a training", error) ||
        !json_read_number(stated, "cap", 1, 1e9, &options->cap, error) ||
        !json_read_number(stated, "seed", 0, G_MAXINT, &seed, error) ||
        !json_read_number(stated, "epochs", 1, TRAINING_MOST_EPOCHS, &epochs, error) ||
        !json_read_number(stated, "members", 1, 1000, &members, error))
        return FALSE;
    options->seed = (guint64)seed;
    options->epochs = (size_t)epochs;
    options->members = (size_t)members;
    const json_t *preset = json_stated(stated, "preset");
    if (!preset)
        return TRUE;
    options->paper = g_strcmp0(json_string_value(preset), "paper") == 0;
    return options->paper || g_strcmp0(json_string_value(preset), "default") == 0 ||
           fail(error, RULD_ERROR_INVALID, "\"preset\" must be \"default\" or \"paper\"");
}

static gboolean read_specs(const json_t *stated, struct knowledge_specs *specs, GError **error)
{
    return knowledge_specs_from_json(specs, json_stated(stated, "expect"),
                                     json_stated(stated, "life_law"), error);
}

gboolean retrain_check_options(const json_t *options, const struct schema *schema, GError **error)
{
    if (!read_options(options, &(struct training_options){0}, error))
        return FALSE;
    const json_t *sensors = json_stated(options, "sensors");
    g_autoptr(schema_auto) selected = sensors ? schema_select(schema, sensors, error) : NULL;
    g_auto(knowledge_specs_auto) specs = {0};
    g_auto(knowledge_auto) trial = {0};
    return (!sensors || selected) && read_specs(options, &specs, error) &&
           knowledge_init(&trial, &specs, sensors ? selected : schema, error);
}

/* The rules in force, for the sensors to train on. What counts as stuck is learned anew, unless the
 * fleet states it. */
static struct schema *schema_to_train(const struct retrain *retrain, GError **error)
{
    const struct pipeline *active = retrain->active;
    const json_t *sensors = json_stated(retrain->options, "sensors");
    if (!sensors)
        sensors = json_object_get(
            (active->model ? model_schema(active->model) : active->schema)->json, "sensors");
    g_autoptr(json_t) rules = settings_json_for_model(active->schema);
    json_object_set_new(rules, "stuck_steps",
                        json_deep_copy(json_object_get(retrain->settings->json, "stuck_steps")));
    g_autoptr(schema_auto) whole = schema_from_json(rules, error);
    return whole ? schema_select(whole, sensors, error) : NULL;
}

struct stock {
    GPtrArray *failed, *censored;
    size_t step_bytes, bytes;
    size_t held_out, left_out;
};

/* Failures teach the most, so censored lives make room for them. */
static void stock_life(struct stock *stock, struct recorded_life *life)
{
    g_ptr_array_add(life->life.failed ? stock->failed : stock->censored, life);
    stock->bytes += life->life.steps * stock->step_bytes;
    while (stock->bytes > LIVES_BYTES && (stock->censored->len || stock->failed->len > 1)) {
        GPtrArray *list = stock->censored->len ? stock->censored : stock->failed;
        const guint index = (guint)(stock->left_out++ * SCATTER % list->len);
        stock->bytes -=
            ((struct recorded_life *)list->pdata[index])->life.steps * stock->step_bytes;
        g_ptr_array_remove_index_fast(list, index);
    }
}

static gboolean gather(struct store_reader *reader, const struct retrain *retrain,
                       const struct schema *schema, struct stock *stock, GError **error)
{
    g_autofree size_t *inputs = g_new(size_t, schema->rules.sensors);
    for (size_t i = 0; i < schema->rules.sensors; i++)
        inputs[i] = (size_t)schema_find_sensor(retrain->active->schema, schema->sensors[i]);
    const struct pipeline source = {
        .schema = retrain->active->schema, .input_count = schema->rules.sensors, .inputs = inputs};
    g_autoptr(GArray) assets = store_find_assets(reader, retrain->fleet, NULL);
    for (guint i = 0; i < assets->len; i++) {
        if (!retrain->go_on(retrain->data, NULL))
            return fail(error, RULD_ERROR_CONFLICT, "it was cancelled");
        const struct listed_asset *asset = &g_array_index(assets, struct listed_asset, i);
        g_autoptr(snapshot_auto) snapshot =
            snapshot_take(reader, asset->id, source.schema->rules.sensors);
        g_autoptr(GPtrArray) lives = harvest_lives(reader, snapshot, &source);
        for (guint j = 0; j < lives->len; j++) {
            if (harvest_is_held_out(asset->name, snapshot, lives->pdata[j]))
                stock->held_out++;
            else
                stock_life(stock, g_steal_pointer(&lives->pdata[j]));
        }
    }
    return store_reader_check(reader, error);
}

static gboolean report_epoch(const struct training_progress *progress, void *context)
{
    const struct retrain *retrain = context;
    return retrain->go_on(
        retrain->data, json_pack("{s:I, s:I, s:o, s:o, s:o}", "epoch", (json_int_t)progress->epoch,
                                 "epochs", (json_int_t)progress->epochs, "training_loss",
                                 json_measure(progress->training_loss), "validation_loss",
                                 json_measure(progress->validation_loss), "seconds_left",
                                 json_measure(progress->seconds_left)));
}

static bool is_cancelled(void *context)
{
    const struct retrain *retrain = context;
    return !retrain->go_on(retrain->data, NULL);
}

static struct training_options inherited_options(const struct pipeline *active)
{
    struct training_options options = {.seed = 1, .previous = active->model};
    if (!pipeline_gives_rul(active))
        return options;
    g_autoptr(json_t) description = model_describe(active->model);
    options.paper =
        g_strcmp0(json_string_value(json_object_get(description, "preset")), "paper") == 0;
    options.cap = model_cap(active->model);
    return options;
}

GBytes *retrain_run(struct store_reader *reader, struct retrain *retrain, GError **error)
{
    struct training_options options = inherited_options(retrain->active);
    g_autoptr(schema_auto) schema = schema_to_train(retrain, error);
    g_auto(knowledge_specs_auto) specs = {0};
    if (!schema || !read_options(retrain->options, &options, error) ||
        !read_specs(retrain->options, &specs, error))
        return NULL;
    options.specs = specs;
    g_autoptr(GPtrArray) failed = harvest_list();
    g_autoptr(GPtrArray) censored = harvest_list();
    struct stock stock = {.failed = failed,
                          .censored = censored,
                          .step_bytes = harvest_step_bytes(schema->rules.sensors)};
    if (!gather(reader, retrain, schema, &stock, error))
        return NULL;
    retrain->lives = json_pack("{s:i, s:i, s:I, s:I}", "failed", (int)failed->len, "censored",
                               (int)censored->len, "held_out", (json_int_t)stock.held_out,
                               "left_out", (json_int_t)stock.left_out);
    g_ptr_array_extend_and_steal(failed, g_steal_pointer(&censored));

    g_autoptr(json_t) provenance = json_pack("{s:I}", "training", (json_int_t)retrain->training);
    options.provenance = provenance;
    options.progress = report_epoch;
    options.cancelled = is_cancelled;
    options.context = retrain;
    g_autofree struct life *lives = harvest_views(failed);
    return model_train(schema, lives, failed->len, &options, error);
}

void retrain_clear(struct retrain *retrain)
{
    settings_unref(retrain->settings);
    pipeline_unref(retrain->active);
    json_decref(retrain->options);
    json_decref(retrain->lives);
}
