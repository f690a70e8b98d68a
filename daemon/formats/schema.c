#include "daemon/formats/schema.h"

#include <float.h>

#include "daemon/error.h"
#include "daemon/limits.h"

#define DEFAULT_HOLD_STEPS 3 /* on a time clock; a cycle's values belong to that cycle alone */
#define DEFAULT_MAX_JUMP 500
#define LONGEST_STEP_SECONDS (366.0 * 86400)

const char *const schema_keys[] = {"clock",       "step_seconds",    "sensors", "hold_seconds",
                                   "hold_cycles", "max_jump_cycles", "off",     "limits",
                                   "stuck_steps", "units",           "tags",    NULL};

gboolean schema_check_name(const char *name, const char *what, GError **error)
{
    if (!name || !*name)
        return fail(error, RULD_ERROR_INVALID, "the %s needs a name, as text", what);
    if (strlen(name) > LIMIT_NAME_BYTES)
        return fail(error, RULD_ERROR_INVALID, "the %s's name is longer than %d bytes", what,
                    LIMIT_NAME_BYTES);
    if (name[0] == '.' && (!name[1] || g_str_equal(name, "..")))
        return fail(error, RULD_ERROR_INVALID,
                    "the %s cannot be named \"%s\", which a URL cannot hold", what, name);
    if (!g_utf8_validate(name, -1, NULL))
        return fail(error, RULD_ERROR_INVALID, "the %s's name is not UTF-8", what);
    for (const char *at = name; *at; at++)
        if (g_ascii_iscntrl(*at))
            return fail(error, RULD_ERROR_INVALID, "the %s's name has a control character", what);
    return TRUE;
}

static guint caseless_hash(const void *name)
{
    guint hash = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 31 + (guchar)(*at | 0x20);
    return hash;
}

static gboolean caseless_equal(const void *a, const void *b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

ptrdiff_t schema_find_sensor(const struct schema *schema, const char *name)
{
    return (ptrdiff_t)GPOINTER_TO_SIZE(g_hash_table_lookup(schema->sensor_index, name)) - 1;
}

static gboolean need_sensor(const struct schema *schema, const char *name, const char *key,
                            size_t *index, GError **error)
{
    const ptrdiff_t found = name ? schema_find_sensor(schema, name) : -1;
    if (found < 0)
        return fail(error, RULD_ERROR_INVALID,
                    "\"%s\" names the sensor \"%s\", which is not in \"sensors\"", key,
                    name ? name : "");
    *index = (size_t)found;
    return TRUE;
}

static gboolean read_sensors(struct schema *schema, GError **error)
{
    static const char *const reserved[] = {"asset", "cycle", "time", "run", NULL};
    const json_t *list = json_object_get(schema->json, "sensors");
    const size_t count = json_array_size(list);
    if (count == 0 || count > LIMIT_SENSORS)
        return fail(error, RULD_ERROR_INVALID, "\"sensors\" must be a list of 1 to %d names",
                    LIMIT_SENSORS);
    schema->rules.sensors = count;
    schema->sensors = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!schema_check_name(name, "sensor", error))
            return FALSE;
        g_autofree char *lower = g_ascii_strdown(name, -1);
        if (g_strv_contains(reserved, lower))
            return fail(error, RULD_ERROR_INVALID,
                        "a sensor cannot be named \"%s\": readings use that field", name);
        if (schema_find_sensor(schema, name) >= 0)
            return fail(error, RULD_ERROR_INVALID,
                        "the sensor \"%s\" is listed twice; letter case does not count", name);
        schema->sensors[i] = g_strdup(name);
        g_hash_table_insert(schema->sensor_index, schema->sensors[i], GSIZE_TO_POINTER(i + 1));
    }
    return TRUE;
}

/* Reads an optional span into clock units. */
static gboolean read_span(const struct schema *schema, const char *key, enum clock_kind clock,
                          double least, double most, int64_t *span, GError **error)
{
    if (!json_stated(schema->json, key))
        return TRUE;
    if (schema->rules.clock != clock)
        return fail(error, RULD_ERROR_INVALID, "\"%s\" does not apply to a %s clock", key,
                    schema_clock_field(schema));
    double number = 0;
    if (!json_read_number(schema->json, key, least, most, &number, error))
        return FALSE;
    *span = llround(clock == CLOCK_TIME ? number * MICROSECONDS_PER_SECOND : number);
    return TRUE;
}

static gboolean read_clock(struct schema *schema, GError **error)
{
    struct step_rules *rules = &schema->rules;
    const char *clock = json_string_value(json_object_get(schema->json, "clock"));
    if (g_strcmp0(clock, "cycle") != 0 && g_strcmp0(clock, "time") != 0)
        return fail(error, RULD_ERROR_INVALID, "\"clock\" must be \"cycle\" or \"time\"");
    rules->clock = g_str_equal(clock, "time") ? CLOCK_TIME : CLOCK_CYCLE;
    rules->step = rules->clock == CLOCK_CYCLE;
    if (!read_span(schema, "step_seconds", CLOCK_TIME, 0.001, LONGEST_STEP_SECONDS, &rules->step,
                   error))
        return FALSE;
    if (rules->step == 0)
        return fail(error, RULD_ERROR_INVALID,
                    "a time clock needs \"step_seconds\", such as 3600 for hourly steps");
    rules->hold = rules->clock == CLOCK_TIME ? DEFAULT_HOLD_STEPS * rules->step : 0;
    rules->max_jump = rules->clock == CLOCK_CYCLE ? DEFAULT_MAX_JUMP : 0;
    const double longest_hold = (double)rules->step / MICROSECONDS_PER_SECOND * LIMIT_HOLD_STEPS;
    return read_span(schema, "hold_seconds", CLOCK_TIME, 0, longest_hold, &rules->hold, error) &&
           read_span(schema, "hold_cycles", CLOCK_CYCLE, 0, LIMIT_HOLD_STEPS, &rules->hold,
                     error) &&
           read_span(schema, "max_jump_cycles", CLOCK_CYCLE, 1, (double)LIMIT_CYCLE,
                     &rules->max_jump, error);
}

static gboolean read_off(struct schema *schema, GError **error)
{
    const json_t *off = json_object_get(schema->json, "off");
    if (!off)
        return TRUE;
    const json_t *below = json_object_get(off, "below");
    const json_t *threshold = below ? below : json_object_get(off, "above");
    if (json_object_size(off) != 2 || !json_is_number(threshold) ||
        fabs(json_number_value(threshold)) > FLT_MAX)
        return fail(
            error, RULD_ERROR_INVALID,
            "\"off\" must be like {\"sensor\": \"speed\", \"below\": 10}, or with \"above\"");
    schema->rules.off = (struct off_rule){
        .set = true, .below = below != NULL, .threshold = (float)json_number_value(threshold)};
    return need_sensor(schema, json_string_value(json_object_get(off, "sensor")), "off",
                       &schema->rules.off.sensor, error);
}

static gboolean take_bound(const json_t *value, const float *bound)
{
    if (json_is_number(value))
        *(float *)bound = (float)CLAMP(json_number_value(value), -FLT_MAX, FLT_MAX);
    return json_is_number(value) || json_is_null(value);
}

static gboolean take_limits(struct schema *schema, size_t sensor, const json_t *pair)
{
    const struct step_rules *rules = &schema->rules;
    return json_array_size(pair) == 2 &&
           take_bound(json_array_get(pair, 0), &rules->minimum[sensor]) &&
           take_bound(json_array_get(pair, 1), &rules->maximum[sensor]) &&
           rules->minimum[sensor] < rules->maximum[sensor];
}

static gboolean take_stuck_steps(struct schema *schema, size_t sensor, const json_t *value)
{
    const json_int_t steps = json_integer_value(value);
    ((uint32_t *)schema->rules.stuck_steps)[sensor] = (uint32_t)steps;
    return json_is_integer(value) && steps >= 0 && steps != 1 && steps <= INT32_MAX;
}

static gboolean take_unit(G_GNUC_UNUSED struct schema *schema, G_GNUC_UNUSED size_t sensor,
                          const json_t *value)
{
    return schema_check_name(json_string_value(value), "unit", NULL);
}

/* Settings that are an object with a value for some of the sensors. */
static const struct sensor_setting {
    const char *key;
    gboolean (*take)(struct schema *schema, size_t sensor, const json_t *value);
    const char *form;
} sensor_settings[] = {
    {"limits", take_limits, "[lowest, highest], with null for an open side"},
    {"stuck_steps", take_stuck_steps, "a whole number from 2, or 0 for never"},
    {"units", take_unit, "a short text"},
};

/* Also respells the object's keys as "sensors" has them. */
static gboolean read_sensor_setting(struct schema *schema, const struct sensor_setting *setting,
                                    GError **error)
{
    json_t *object = json_object_get(schema->json, setting->key);
    if (!object)
        return TRUE;
    if (!json_is_object(object))
        return fail(error, RULD_ERROR_INVALID, "\"%s\" must be an object with sensors as its keys",
                    setting->key);
    g_autoptr(json_t) respelled = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        size_t sensor;
        if (!need_sensor(schema, name, setting->key, &sensor, error))
            return FALSE;
        if (!setting->take(schema, sensor, value))
            return fail(error, RULD_ERROR_INVALID, "\"%s\" of \"%s\" must be %s", setting->key,
                        name, setting->form);
        json_object_set(respelled, schema->sensors[sensor], value);
    }
    json_object_set(schema->json, setting->key, respelled);
    return TRUE;
}

static gboolean read_sensor_settings(struct schema *schema, GError **error)
{
    const size_t sensors = schema->rules.sensors;
    float *minimum = g_new(float, sensors);
    float *maximum = g_new(float, sensors);
    for (size_t i = 0; i < sensors; i++) {
        minimum[i] = -INFINITY;
        maximum[i] = INFINITY;
    }
    schema->rules.minimum = minimum;
    schema->rules.maximum = maximum;
    schema->rules.stuck_steps = g_new0(uint32_t, sensors);
    for (size_t i = 0; i < G_N_ELEMENTS(sensor_settings); i++)
        if (!read_sensor_setting(schema, &sensor_settings[i], error))
            return FALSE;
    return TRUE;
}

static gboolean read_tags(struct schema *schema, GError **error)
{
    json_t *tags = json_object_get(schema->json, "tags");
    if (tags && !json_is_object(tags))
        return fail(error, RULD_ERROR_INVALID,
                    "\"tags\" must map each tag to {\"asset\": ..., \"sensor\": ...}");
    const char *name;
    json_t *target;
    json_object_foreach (tags, name, target) {
        struct tag tag = {.asset = json_string_value(json_object_get(target, "asset"))};
        const char *sensor = json_string_value(json_object_get(target, "sensor"));
        if (!schema_check_name(tag.asset, "asset", error) ||
            !need_sensor(schema, sensor, "tags", &tag.sensor, error)) {
            g_prefix_error(error, "tag \"%s\": ", name);
            return FALSE;
        }
        g_hash_table_insert(schema->tags, (char *)name, g_memdup2(&tag, sizeof tag));
    }
    return TRUE;
}

struct schema *schema_from_json(const json_t *settings, GError **error)
{
    g_autoptr(schema_auto) schema = g_atomic_rc_box_new0(struct schema);
    schema->sensor_index = g_hash_table_new(caseless_hash, caseless_equal);
    schema->tags = g_hash_table_new_full(caseless_hash, caseless_equal, NULL, g_free);
    schema->json = json_object();
    for (const char *const *key = schema_keys; *key; key++) {
        const json_t *value = json_stated(settings, *key);
        if (value)
            json_object_set_new(schema->json, *key, json_deep_copy(value));
    }
    if (!read_clock(schema, error) || !read_sensors(schema, error) || !read_off(schema, error) ||
        !read_sensor_settings(schema, error) || !read_tags(schema, error))
        return NULL;
    return g_steal_pointer(&schema);
}

static gboolean check_fit(const struct schema *fleet, const struct schema *model, GError **error)
{
    if (fleet->rules.clock != model->rules.clock)
        return fail(error, RULD_ERROR_CONFLICT, "the model has a %s clock and the fleet a %s clock",
                    schema_clock_field(model), schema_clock_field(fleet));
    if (fleet->rules.step != model->rules.step)
        return fail(error, RULD_ERROR_CONFLICT,
                    "the model has steps of %g seconds and the fleet of %g",
                    (double)model->rules.step / MICROSECONDS_PER_SECOND,
                    (double)fleet->rules.step / MICROSECONDS_PER_SECOND);
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (char **name = model->sensors; *name; name++)
        if (schema_find_sensor(fleet, *name) < 0)
            g_string_append_printf(lacking, "%s%s", lacking->len ? ", " : "", *name);
    if (lacking->len)
        return fail(error, RULD_ERROR_CONFLICT, "the model needs sensors that the fleet lacks: %s",
                    lacking->str);
    return TRUE;
}

struct schema *schema_for_model(const struct schema *fleet, const struct schema *model,
                                GError **error)
{
    if (!check_fit(fleet, model, error))
        return NULL;
    g_autoptr(json_t) merged = json_deep_copy(model->json);
    g_autoptr(json_t) stated = json_deep_copy(fleet->json);
    if (json_object_get(stated, "off"))
        json_object_del(merged, "off"); /* one rule replaces the other whole */
    json_object_update_recursive(merged, stated);
    return schema_from_json(merged, error);
}

struct schema *schema_select(const struct schema *schema, const json_t *names, GError **error)
{
    g_autofree bool *wanted = g_new0(bool, schema->rules.sensors);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const ptrdiff_t sensor = name ? schema_find_sensor(schema, name) : -1;
        if (sensor < 0)
            return fail_null(error, RULD_ERROR_INVALID, "the fleet has no sensor \"%s\"",
                             name ? name : "");
        wanted[sensor] = true;
    }
    if (schema->rules.off.set)
        wanted[schema->rules.off.sensor] = true;

    g_autoptr(json_t) settings = json_deep_copy(schema->json);
    json_t *kept = json_array();
    for (size_t i = 0; i < schema->rules.sensors; i++) {
        if (wanted[i])
            json_array_append_new(kept, json_string(schema->sensors[i]));
        for (size_t j = 0; !wanted[i] && j < G_N_ELEMENTS(sensor_settings); j++)
            json_object_del(json_object_get(settings, sensor_settings[j].key), schema->sensors[i]);
    }
    json_object_set_new(settings, "sensors", kept);
    json_object_del(settings, "tags");
    return schema_from_json(settings, error);
}

gboolean schema_extends(const struct schema *schema, const struct schema *earlier)
{
    if (schema == earlier)
        return TRUE;
    for (size_t i = 0; i < earlier->rules.sensors; i++)
        if (schema_find_sensor(schema, earlier->sensors[i]) != (ptrdiff_t)i)
            return FALSE;
    return schema->rules.clock == earlier->rules.clock;
}

struct schema *schema_ref(const struct schema *schema)
{
    return g_atomic_rc_box_acquire((struct schema *)schema);
}

static void clear(void *box)
{
    struct schema *schema = box;
    g_hash_table_unref(schema->tags);
    g_hash_table_unref(schema->sensor_index);
    g_strfreev(schema->sensors);
    g_free((void *)schema->rules.minimum);
    g_free((void *)schema->rules.maximum);
    g_free((void *)schema->rules.stuck_steps);
    json_decref(schema->json);
}

void schema_unref(struct schema *schema)
{
    if (schema)
        g_atomic_rc_box_release_full(schema, clear);
}

const char *schema_sensor_unit(const struct schema *schema, size_t sensor)
{
    const json_t *units = json_object_get(schema->json, "units");
    return json_string_value(json_object_get(units, schema->sensors[sensor]));
}

const char *schema_clock_field(const struct schema *schema)
{
    return schema->rules.clock == CLOCK_TIME ? "time" : "cycle";
}

const char *schema_unit(const struct schema *schema)
{
    return schema->rules.clock == CLOCK_TIME ? "hours" : "cycles";
}

double schema_units_per_step(const struct schema *schema)
{
    if (schema->rules.clock == CLOCK_CYCLE)
        return 1;
    return (double)schema->rules.step / (3600.0 * MICROSECONDS_PER_SECOND);
}
