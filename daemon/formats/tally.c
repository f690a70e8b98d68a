#include "daemon/formats/tally.h"

#include <inttypes.h>

#include "daemon/formats/clock.h"

#define NAMES_KEPT 30
#define NAME_CHARACTERS 60
#define OTHERS "(others)"

static void clear_sensor(void *data)
{
    struct sensor_tally *sensor = data;
    g_free(sensor->name);
    g_free(sensor->unit);
}

static void add_sensor(struct tally *tally, const char *name)
{
    const struct sensor_tally sensor = {.name = g_strdup(name),
                                        .minimum = INFINITY,
                                        .maximum = -INFINITY,
                                        .first = INT64_MAX,
                                        .last = INT64_MIN};
    g_array_append_val(tally->sensors, sensor);
}

void tally_init(struct tally *tally, const struct schema *schema)
{
    *tally = (struct tally){
        .sensors = g_array_new(FALSE, FALSE, sizeof(struct sensor_tally)),
        .index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .missing = json_object(),
        .passed_over = json_object(),
    };
    g_array_set_clear_func(tally->sensors, clear_sensor);
    for (size_t i = 0; schema && i < schema->rules.sensors; i++)
        add_sensor(tally, schema->sensors[i]);
}

void tally_clear(struct tally *tally)
{
    g_array_unref(tally->sensors);
    g_hash_table_unref(tally->index);
    json_decref(tally->missing);
    json_decref(tally->passed_over);
}

size_t tally_discover(struct tally *tally, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(tally->index, lower));
    if (place)
        return place - 1;
    add_sensor(tally, name);
    g_hash_table_insert(tally->index, g_steal_pointer(&lower),
                        GSIZE_TO_POINTER(tally->sensors->len));
    return tally->sensors->len - 1;
}

/* Counts a name in an object of bounded size, in a form that is safe to print. */
static void count_name(json_t *counts, const char *name)
{
    json_t *count = json_object_get(counts, name);
    if (!count) {
        char shown[NAME_CHARACTERS * 4 + 1];
        g_utf8_strncpy(shown, name, NAME_CHARACTERS);
        for (char *at = shown; *at; at++)
            *at = g_ascii_iscntrl(*at) ? ' ' : *at;
        const gboolean fits =
            json_object_size(counts) < NAMES_KEPT || json_object_get(counts, shown);
        name = fits ? shown : OTHERS;
        if (!json_object_get(counts, name))
            json_object_set_new(counts, name, json_integer(0));
        count = json_object_get(counts, name);
    }
    json_integer_set(count, json_integer_value(count) + 1);
}

void tally_missing(struct tally *tally, size_t sensor, const char *cause)
{
    tally_sensor(tally, sensor)->missing++;
    count_name(tally->missing, cause);
}

void tally_pass_over(struct tally *tally, const char *name)
{
    count_name(tally->passed_over, name);
}

json_t *tally_to_json(const struct tally *tally, enum clock_kind clock)
{
    json_t *sensors = json_array();
    for (size_t i = 0; i < tally->sensors->len; i++) {
        const struct sensor_tally *sensor = tally_sensor(tally, i);
        json_array_append_new(
            sensors,
            json_pack("{ss sI sI so so so? so?}", "name", sensor->name, "count",
                      (json_int_t)sensor->count, "missing", (json_int_t)sensor->missing, "minimum",
                      json_measure(sensor->minimum), "maximum", json_measure(sensor->maximum),
                      "first", sensor->count ? clock_to_json(clock, sensor->first) : NULL, "last",
                      sensor->count ? clock_to_json(clock, sensor->last) : NULL));
    }
    json_t *passed_over = json_array();
    const char *name;
    json_t *count;
    json_object_foreach (tally->passed_over, name, count)
        json_array_append_new(passed_over, json_string(name));
    return json_pack("{sI so so so}", "rows", (json_int_t)tally->rows, "sensors", sensors,
                     "missing", json_deep_copy(tally->missing), "passed_over", passed_over);
}

static void append_names(GString *text, const char *title, json_t *names, gboolean counted)
{
    const char *name, *before = title;
    json_t *count;
    json_object_foreach (names, name, count) {
        g_string_append_printf(text, "%s\"%s\"", before, name);
        if (counted)
            g_string_append_printf(text, " (%" JSON_INTEGER_FORMAT ")", json_integer_value(count));
        before = ", ";
    }
    if (before != title)
        g_string_append_c(text, '\n');
}

char *tally_remarks(const struct tally *tally, const struct schema *schema)
{
    GString *text = g_string_new(NULL);
    g_autoptr(json_t) silent = json_object();
    for (size_t i = 0; i < tally->sensors->len; i++) {
        const struct sensor_tally *sensor = tally_sensor(tally, i);
        const char *expected = schema ? schema_sensor_unit(schema, i) : NULL;
        if (sensor->count == 0)
            count_name(silent, sensor->name);
        if (sensor->unit && expected && g_ascii_strcasecmp(sensor->unit, expected) != 0)
            g_string_append_printf(text, "\"%s\" is in %s here, not %s; nothing is converted\n",
                                   sensor->name, sensor->unit, expected);
    }
    append_names(text, "passed over: ", tally->passed_over, FALSE);
    append_names(text, "no value for: ", silent, FALSE);
    append_names(text, "read as missing: ", tally->missing, TRUE);
    if (tally->asides)
        g_string_append_printf(text, "rows skipped as notes or totals: %" PRIu64 "\n",
                               tally->asides);
    return g_string_free(text, FALSE);
}
