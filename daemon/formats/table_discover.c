#include <stdlib.h>

#include "daemon/error.h"
#include "daemon/formats/asset_names.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/json_file.h"
#include "daemon/formats/number.h"
#include "daemon/formats/table_layout.h"
#include "daemon/formats/tag_map.h"

/* The step comes from a bounded sample of times: those of the first few assets. */
#define SAMPLED_SERIES 32
#define SAMPLED_TIMES 500000

struct discovery {
    struct tally tally;
    const char *clock_path; /* the file that set the clock */
    enum clock_kind clock;
    GHashTable *series; /* name to a GArray of int64_t */
    size_t sampled;
    GHashTable *assets; /* asset_names */
    json_t *map;
};

static void sample_time(struct discovery *discovery, const struct table *table)
{
    char name[512];
    g_snprintf(name, sizeof name, "%s\n%s", table->row.asset,
               sheet_cell(table->sheet, table->roles.tag));
    GArray *times = g_hash_table_lookup(discovery->series, name);
    if (!times && g_hash_table_size(discovery->series) < SAMPLED_SERIES)
        g_hash_table_insert(discovery->series, g_strdup(name),
                            times = g_array_new(FALSE, FALSE, sizeof(int64_t)));
    if (times) {
        g_array_append_val(times, table->row.at.clock);
        discovery->sampled++;
    }
}

static gboolean survey(struct discovery *discovery, const char *path,
                       const struct table_options *options, GError **error)
{
    const struct source source = {.path = path};
    if (!source_is_repeatable(&source))
        return fail(
            error, RULD_ERROR_INVALID,
            "%s: a pipe cannot be read twice, as finding its sensors needs; save it to a file",
            path);
    g_autoptr(table_auto) table = table_open_source(&source, options, NULL, error);
    if (!table)
        return FALSE;
    if (discovery->clock_path && discovery->clock != table->clock)
        return fail(error, RULD_ERROR_INVALID, "one of %s and %s has times, and the other cycles",
                    discovery->clock_path, path);
    discovery->clock_path = path;
    discovery->clock = table->clock;
    if (!discovery->map)
        discovery->map = json_incref(table->map);
    while (table_next(table, error))
        if (table->clock == CLOCK_TIME && discovery->sampled < SAMPLED_TIMES)
            sample_time(discovery, table);
    g_autofree char **assets = (char **)g_hash_table_get_keys_as_array(table->latest, NULL);
    for (char **asset = assets; *asset && !*error; asset++)
        if (!asset_names_add(discovery->assets, *asset, options, error))
            g_prefix_error(error, "%s: ", path);
    for (size_t i = 0; i < table->tally.sensors->len; i++) {
        const struct sensor_tally *part = tally_sensor(&table->tally, i);
        const size_t place = tally_discover(&discovery->tally, part->name);
        struct sensor_tally *whole = tally_sensor(&discovery->tally, place);
        whole->count += part->count;
        whole->missing += part->missing;
        if (!whole->unit && schema_check_name(part->unit, "unit", NULL))
            whole->unit = g_strdup(part->unit);
    }
    return !*error;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The median gap in seconds, rid of jitter where it is near a round span; 0 if there is no gap. */
static double usual_gap(const struct discovery *discovery)
{
    static const double round_spans[] = {0.001, 0.01, 0.1,  0.2,  0.5,   1,     2,     5,
                                         10,    15,   20,   30,   60,    120,   300,   600,
                                         900,   1800, 3600, 7200, 14400, 21600, 43200, 86400};
    g_autoptr(GArray) gaps = g_array_new(FALSE, FALSE, sizeof(int64_t));
    GHashTableIter each;
    g_hash_table_iter_init(&each, discovery->series);
    for (GArray *times; g_hash_table_iter_next(&each, NULL, (void **)&times);) {
        g_array_sort(times, compare_times);
        for (guint i = 1; i < times->len; i++) {
            const int64_t gap =
                g_array_index(times, int64_t, i) - g_array_index(times, int64_t, i - 1);
            if (gap)
                g_array_append_val(gaps, gap);
        }
    }
    if (gaps->len == 0)
        return 0;
    g_array_sort(gaps, compare_times);
    const int64_t median = g_array_index(gaps, int64_t, (gaps->len - 1) / 2);
    const double gap = (double)median / MICROSECONDS_PER_SECOND;
    for (size_t i = 0; i < G_N_ELEMENTS(round_spans); i++)
        if (fabs(gap / round_spans[i] - 1) < 0.05)
            return round_spans[i];
    return gap >= 10 ? round(gap) : MAX(round(gap * 1000), 1) / 1000;
}

static gboolean set_step(const struct discovery *discovery, const char *stated, json_t *settings,
                         GError **error)
{
    if (discovery->clock != CLOCK_TIME || (!stated && json_object_get(settings, "step_seconds")))
        return TRUE;
    double seconds = stated ? 0 : usual_gap(discovery);
    if (stated) {
        const char *unit = number_scan(stated, '.', &seconds);
        if (!unit || (*unit && !clock_unit_ns(unit)))
            return fail(error, RULD_ERROR_INVALID, "--step must be like 3600, 500ms, 10min or 1h");
        seconds = *unit ? seconds * (double)clock_unit_ns(unit) / 1e9 : seconds;
    } else if (seconds == 0) {
        return fail(error, RULD_ERROR_INVALID,
                    "no asset has two readings to show the step; give one, as in --step 1h");
    }
    json_object_set_new(settings, "step_seconds",
                        seconds == floor(seconds) && fabs(seconds) < 1e15
                            ? json_integer((json_int_t)seconds)
                            : json_real(seconds));
    return TRUE;
}

static void set_sensors(const struct discovery *discovery, json_t *settings)
{
    if (json_object_get(settings, "sensors"))
        return;
    json_t *sensors = json_array();
    g_autoptr(json_t) units = json_object();
    for (size_t i = 0; i < discovery->tally.sensors->len; i++) {
        const struct sensor_tally *sensor = tally_sensor(&discovery->tally, i);
        /* A column of notes may hold a number here and there. */
        if (sensor->count == 0 || sensor->count * 10 < sensor->missing)
            continue;
        json_array_append_new(sensors, json_string(sensor->name));
        if (sensor->unit)
            json_object_set_new(units, sensor->name, json_string(sensor->unit));
    }
    json_object_set_new(settings, "sensors", sensors);
    json_object_update(units, json_object_get(settings, "units"));
    if (json_object_size(units))
        json_object_set(settings, "units", units);
}

static json_t *read_settings(const char *path, GError **error)
{
    g_autoptr(json_t) settings = path ? json_read_file(path, error) : json_object();
    return settings && json_check_keys(settings, schema_keys, path, error)
               ? g_steal_pointer(&settings)
               : NULL;
}

static struct schema *discover(struct discovery *discovery, char *const paths[],
                               const struct table_options *options, GError **error)
{
    g_autoptr(json_t) settings = read_settings(options->settings, error);
    if (!settings)
        return NULL;
    struct table_options surveying = *options;
    if (!options->step &&
        g_strcmp0(json_string_value(json_object_get(settings, "clock")), "time") == 0)
        surveying.step = "stated"; /* which prefers times to cycles */
    for (char *const *path = paths; *path; path++)
        if (!survey(discovery, *path, &surveying, error))
            return NULL;
    if (!json_object_get(settings, "clock") && *paths)
        json_object_set_new(settings, "clock",
                            json_string(discovery->clock == CLOCK_TIME ? "time" : "cycle"));
    if (!set_step(discovery, options->step, settings, error))
        return NULL;
    set_sensors(discovery, settings);
    tag_map_apply(discovery->map, settings);
    return schema_from_json(settings, error);
}

struct schema *table_discover(char *const paths[], const struct table_options *options,
                              GError **error)
{
    struct discovery discovery = {.series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                                  (GDestroyNotify)g_array_unref)};
    discovery.assets = asset_names_new();
    tally_init(&discovery.tally, NULL);
    GError *cause = NULL;
    struct schema *schema = discover(&discovery, paths, options, &cause);
    if (cause)
        g_propagate_error(error, cause);
    tally_clear(&discovery.tally);
    g_hash_table_unref(discovery.series);
    g_hash_table_unref(discovery.assets);
    json_decref(discovery.map);
    return schema;
}
