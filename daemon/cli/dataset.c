#include "daemon/cli/dataset.h"

#include <stdlib.h>

#include "daemon/cli/asset_log.h"
#include "daemon/cli/option_range.h"
#include "daemon/formats/asset_names.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/event_table.h"
#include "daemon/formats/events.h"
#include "daemon/limits.h"

/* As in test_FD001, FD001Test and testing, but not latest or testbed. */
#define TEST_WORD "((?<![A-Za-z])(?i:test)|Test)(s|ing|set|data)?(?![a-z])"

void dataset_options_add(GOptionContext *context, struct dataset_options *options,
                         gboolean training)
{
    const GOptionEntry endings[] = {
        {"all-failed", 0, 0, G_OPTION_ARG_NONE, &options->all_failed,
         "Every life that no event ends ran until it failed, at its last reading", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry rules[] = {
        {"none-failed", 0, 0, G_OPTION_ARG_NONE, &options->none_failed,
         "There are no events yet: every asset still runs", NULL},
        {"off", 0, 0, G_OPTION_ARG_STRING, &options->off,
         "When an asset stands still and does not age, as in 'speed<10'", "RULE"},
        {"hold", 0, 0, G_OPTION_ARG_STRING, &options->hold,
         "How long a value stands in for absent ones (3 on a time clock, else 0)", "STEPS"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, endings, NULL);
    if (training)
        g_option_context_add_main_entries(context, rules, NULL);
    table_options_add(context, &options->table,
                      TABLE_OPTIONS_TEXT | TABLE_OPTIONS_READINGS | TABLE_OPTIONS_EVENTS |
                          (training ? TABLE_OPTIONS_DISCOVERY : 0));
}

void dataset_options_clear(struct dataset_options *options)
{
    table_options_clear(&options->table);
    g_free(options->off);
    g_free(options->hold);
}

static gboolean set_off(json_t *settings, const char *rule, GError **error)
{
    const char *sign = strpbrk(rule, "<>");
    const double threshold = sign ? option_number(sign + 1) : NAN;
    if (!sign || !isfinite(threshold))
        return fail(error, RULD_ERROR_INVALID,
                    "--off must be a sensor, < or >, and a number, in quotes: --off 'speed<10'");
    g_autofree char *sensor = g_strndup(rule, (size_t)(sign - rule));
    json_object_set_new(settings, "off",
                        json_pack("{ss sf}", "sensor", g_strstrip(sensor),
                                  *sign == '<' ? "below" : "above", threshold));
    return TRUE;
}

static gboolean set_hold(json_t *settings, const struct step_rules *rules, const char *text,
                         GError **error)
{
    const double steps = option_number(text);
    if (!option_check_range("--hold", steps, 0, LIMIT_HOLD_STEPS, error))
        return FALSE;
    if (rules->clock == CLOCK_CYCLE)
        json_object_set_new(settings, "hold_cycles", json_real(steps));
    else
        json_object_set_new(settings, "hold_seconds",
                            json_real((double)rules->step / MICROSECONDS_PER_SECOND * steps));
    return TRUE;
}

/* Shorter names first, so that 9 comes before 10. */
static int compare_names(const void *first, const void *second)
{
    const char *a = *(const char *const *)first, *b = *(const char *const *)second;
    return (strlen(a) > strlen(b)) - (strlen(a) < strlen(b)) ?: strcmp(a, b);
}

/* A long table's sensors are found in the order of its rows, which must not shape the model. */
static gboolean order_sensors(json_t *settings, const struct schema *found, const char *path,
                              const struct table_options *options, GError **error)
{
    g_autoptr(table_auto) table = table_open(path, options, found, error);
    if (!table)
        return FALSE;
    g_autoptr(json_t) layout = table_report(table);
    if (g_strcmp0(json_string_value(json_object_get(layout, "layout")), "long") != 0)
        return TRUE;
    g_auto(GStrv) names = g_strdupv(found->sensors);
    qsort(names, found->rules.sensors, sizeof *names, compare_names);
    json_t *sensors = json_array();
    for (char **name = names; *name; name++)
        json_array_append_new(sensors, json_string(*name));
    json_object_set_new(settings, "sensors", sensors);
    return TRUE;
}

static struct schema *training_schema(char *const paths[], const struct dataset_options *options,
                                      GError **error)
{
    g_autoptr(schema_auto) found = table_discover(paths, &options->table, error);
    if (!found)
        return NULL;
    g_autoptr(json_t) settings = json_deep_copy(found->json);
    if (!order_sensors(settings, found, paths[0], &options->table, error) ||
        (options->off && !set_off(settings, options->off, error)) ||
        (options->hold && !set_hold(settings, &found->rules, options->hold, error)))
        return NULL;
    return schema_from_json(settings, error);
}

struct loader {
    GHashTable *spellings;
    int64_t latest; /* of all readings */
    struct dataset *dataset;
    const struct dataset_options *options;
    GPtrArray *logs;     /* struct asset_log, as first met */
    GHashTable *by_name; /* the same */
    struct mishap future;
};

static void report(const struct schema *schema, const struct mishap *mishap, const char *what)
{
    if (mishap->count == 0)
        return;
    char clock[CLOCK_TEXT_SIZE];
    clock_to_text(schema->rules.clock, mishap->clock, clock);
    g_printerr("%s: %zu, first asset \"%s\" at %s %s\n", what, mishap->count, mishap->asset,
               schema_clock_field(schema), clock);
}

static struct asset_log *log_of(struct loader *loader, const char *asset, GError **error)
{
    struct asset_log *log = g_hash_table_lookup(loader->by_name, asset);
    if (log)
        return log;
    if (!asset_names_add(loader->spellings, asset, &loader->options->table, error))
        return NULL;
    char *name = g_string_chunk_insert(loader->dataset->names, asset);
    log = asset_log_new(name, &loader->dataset->schema->rules);
    g_ptr_array_add(loader->logs, log);
    g_hash_table_insert(loader->by_name, name, log);
    return log;
}

static gboolean read_readings(struct loader *loader, const char *path, GError **error)
{
    struct dataset *dataset = loader->dataset;
    g_autoptr(table_auto) table = table_open(path, &loader->options->table, dataset->schema, error);
    if (!table)
        return FALSE;
    const int64_t latest = dataset->schema->rules.clock == CLOCK_TIME
                               ? g_get_real_time() + LIMIT_FUTURE_SECONDS * MICROSECONDS_PER_SECOND
                               : INT64_MAX;
    GError *cause = NULL;
    for (const struct table_row *row; (row = table_next(table, &cause));) {
        if (row->at.clock > latest) {
            mishap_count(&loader->future, g_string_chunk_insert_const(dataset->names, row->asset),
                         row->at.clock);
            continue;
        }
        struct asset_log *log = log_of(loader, row->asset, error);
        if (!log)
            return FALSE;
        asset_log_add_row(log, row);
        loader->latest = MAX(loader->latest, row->at.clock);
    }
    if (cause) {
        g_propagate_error(error, cause);
        return FALSE;
    }
    dataset->cmapss &= table_is_cmapss(table);
    g_autofree char *remarks = table_remarks(table);
    g_printerr("%s", remarks);
    return TRUE;
}

static gboolean read_events(struct loader *loader, GError **error)
{
    const struct schema *schema = loader->dataset->schema;
    g_autoptr(json_t) list =
        event_table_read(&loader->options->table, schema, loader->latest, error);
    if (!list || json_array_size(list) == 0)
        return list != NULL;
    g_autoptr(GPtrArray) records = events_from_json(list, schema, error);
    if (!records)
        return FALSE;
    /* A later event with the same id corrects an earlier one. */
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < records->len; i++) {
        struct event_record *record = records->pdata[i];
        if (record->id)
            g_hash_table_insert(by_id, record->id, record);
    }
    struct mishap strangers = {0};
    for (guint i = 0; i < records->len; i++) {
        const struct event_record *record = records->pdata[i];
        struct asset_log *log = g_hash_table_lookup(loader->by_name, record->asset);
        if (!log &&
            !asset_names_add(loader->spellings, record->asset, &loader->options->table, error))
            return FALSE;
        if (!log)
            mishap_count(&strangers, record->asset, record->event.at.clock);
        else if (!record->id || g_hash_table_lookup(by_id, record->id) == record)
            asset_log_add_event(log, &record->event);
    }
    if (strangers.count == records->len)
        return fail(error, RULD_ERROR_INVALID,
                    "no event is of an asset that has readings; the first is of \"%s\", and names "
                    "must match exactly",
                    strangers.asset);
    if (strangers.count)
        g_printerr("events left out because their asset has no readings: %zu of %u, first \"%s\"\n",
                   strangers.count, records->len, strangers.asset);
    return TRUE;
}

static gboolean record_lives(struct loader *loader, GError **error)
{
    struct dataset *dataset = loader->dataset;
    GArray *origins = g_array_new(FALSE, FALSE, sizeof(struct life_origin));
    struct mishaps mishaps = {0};
    gboolean recorded = TRUE;
    for (guint i = 0; recorded && i < loader->logs->len; i++) {
        recorded = asset_log_record(loader->logs->pdata[i], origins, &mishaps, error);
        asset_log_free(g_steal_pointer(&loader->logs->pdata[i]));
    }
    dataset->count = origins->len;
    dataset->origins = (struct life_origin *)g_array_free(origins, FALSE);
    dataset->lives = g_new(struct life, dataset->count);
    for (size_t i = 0; i < dataset->count; i++)
        dataset->lives[i] = dataset->origins[i].recorded->life;

    report(dataset->schema, &loader->future, "readings set aside as dated in the future");
    report(dataset->schema, &mishaps.lapses,
           "silences of over five years, as after a reset clock; the life they cut is left out");
    report(dataset->schema, &mishaps.jumps, "readings set aside as jumps of the cycle counter");
    report(dataset->schema, &mishaps.replaced, "rows that replace the values of an earlier row");
    if (recorded && dataset->count == 0)
        return fail(error, RULD_ERROR_INVALID, "no reading is left to use: %s",
                    loader->logs->len ? "the \"off\" rule holds for all"
                                      : "all are dated in the future");
    return recorded;
}

static void fail_unended_lives(struct dataset *dataset)
{
    for (size_t i = 0; i < dataset->count; i++)
        if (!dataset->origins[i].recorded->ended)
            dataset->lives[i].failed = true;
}

gboolean dataset_fail_cmapss_engines(struct dataset *dataset, char *const paths[])
{
    gboolean ran_to_failure = dataset->cmapss;
    for (; *paths; paths++) {
        g_autofree char *name = g_path_get_basename(*paths);
        ran_to_failure &= !g_regex_match_simple(TEST_WORD, name, G_REGEX_RAW, 0);
    }
    if (!ran_to_failure)
        return FALSE;
    g_printerr("C-MAPSS data without \"test\" in its name: each engine is taken to have failed at "
               "its last reading\n");
    fail_unended_lives(dataset);
    return TRUE;
}

struct dataset *dataset_load(char *const paths[], const struct dataset_options *options,
                             const struct schema *schema, GError **error)
{
    g_autoptr(dataset_auto) dataset = g_new0(struct dataset, 1);
    dataset->schema = schema_ref(schema);
    dataset->names = g_string_chunk_new(1024);
    dataset->cmapss = TRUE;
    g_autoptr(GPtrArray) logs = g_ptr_array_new_with_free_func((GDestroyNotify)asset_log_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) spellings = asset_names_new();
    struct loader loader = {.spellings = spellings,
                            .dataset = dataset,
                            .options = options,
                            .logs = logs,
                            .by_name = by_name};
    for (char *const *path = paths; *path; path++)
        if (!read_readings(&loader, *path, error))
            return NULL;
    if (!read_events(&loader, error) || !record_lives(&loader, error))
        return NULL;
    if (options->all_failed)
        fail_unended_lives(dataset);
    return g_steal_pointer(&dataset);
}

static int compare_origins(const void *first, const void *second)
{
    const struct life_origin *a = first, *b = second;
    return compare_names(&a->asset, &b->asset)
               ?: (a->recorded->number > b->recorded->number) -
                      (a->recorded->number < b->recorded->number);
}

static void order_lives(struct dataset *dataset)
{
    for (size_t i = 0; i < dataset->count; i++)
        dataset->origins[i].recorded->life = dataset->lives[i];
    qsort(dataset->origins, dataset->count, sizeof *dataset->origins, compare_origins);
    for (size_t i = 0; i < dataset->count; i++)
        dataset->lives[i] = dataset->origins[i].recorded->life;
}

struct dataset *dataset_load_training(char *const paths[], const struct dataset_options *options,
                                      GError **error)
{
    const gboolean endings_given =
        options->all_failed || table_options_name_events(&options->table);
    if (endings_given && options->none_failed)
        return fail_null(error, RULD_ERROR_INVALID,
                         "--none-failed goes with neither events nor --all-failed");
    g_autoptr(schema_auto) schema = training_schema(paths, options, error);
    g_autoptr(dataset_auto) dataset = schema ? dataset_load(paths, options, schema, error) : NULL;
    if (!dataset)
        return NULL;
    order_lives(dataset);
    if (endings_given || options->none_failed)
        return g_steal_pointer(&dataset);
    if (!dataset->cmapss)
        return fail_null(
            error, RULD_ERROR_INVALID,
            "say how these lives ended: --events FILE with their failures and "
            "replacements, --all-failed if every asset ran until it failed, or --none-failed");
    if (!dataset_fail_cmapss_engines(dataset, paths))
        return fail_null(error, RULD_ERROR_INVALID,
                         "by its name this is a C-MAPSS test file, whose engines stop before they "
                         "fail; train on a train_ file, or add --all-failed if they did fail");
    return g_steal_pointer(&dataset);
}

void dataset_free(struct dataset *dataset)
{
    if (!dataset)
        return;
    for (size_t i = 0; i < dataset->count; i++) {
        recorded_life_free(dataset->origins[i].recorded);
        g_free(dataset->origins[i].labels);
    }
    g_free(dataset->origins);
    g_free(dataset->lives);
    g_string_chunk_free(dataset->names);
    schema_unref(dataset->schema);
    g_free(dataset);
}
