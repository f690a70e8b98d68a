#include "daemon/hme/spec_expert.h"

#include <math.h>
#include <string.h>

#include "daemon/error.h"
#include "daemon/formats/schema.h"

#define DEFAULT_HIDDEN 4

/* A table is valid a little beyond its axes, so that its outermost points count in full. */
#define AXIS_MARGIN 0.03

static gboolean need_input(const struct spec *spec, const char *name, const char *key,
                           size_t *input, GError **error)
{
    const ptrdiff_t found = name ? spec_find_input(spec, name) : -1;
    if (found < 0)
        return fail(error, RULD_ERROR_INVALID, "\"%s\" names \"%s\", which is not among \"inputs\"",
                    key, name ? name : "");
    *input = (size_t)found;
    return TRUE;
}

gboolean spec_read_inputs(const struct spec *spec, const json_t *list, const char *key,
                          struct hme_network_shape *chosen, GError **error)
{
    if (!json_array_size(list))
        return fail(error, RULD_ERROR_INVALID, "\"%s\" must be a list of names", key);
    chosen->inputs = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        size_t input;
        if (!need_input(spec, json_string_value(json_array_get(list, i)), key, &input, error))
            return FALSE;
        if (memchr(chosen->input, (int)input, chosen->inputs))
            return fail(error, RULD_ERROR_INVALID, "\"%s\" names \"%s\" twice", key,
                        spec->names[input]);
        chosen->input[chosen->inputs++] = (uint8_t)input;
    }
    return TRUE;
}

gboolean spec_read_network(const struct spec *spec, const json_t *json,
                           struct hme_network_shape *network, GError **error)
{
    const json_t *hidden = json_object_get(json, "hidden");
    const json_t *inputs = json_object_get(json, "inputs");
    const double units = hidden ? json_number_value(hidden) : DEFAULT_HIDDEN;
    if (units < 1 || units > HME_HIDDEN || units != floor(units))
        return fail(error, RULD_ERROR_INVALID, "\"hidden\" must be a whole number from 1 to %d",
                    HME_HIDDEN);
    *network = hme_network_over(spec->shape.inputs, (size_t)units);
    return !inputs || spec_read_inputs(spec, inputs, "inputs", network, error);
}

static gboolean is_float(const json_t *json)
{
    return json_is_number(json) && fabs(json_number_value(json)) <= FLT_MAX;
}

gboolean spec_read_bound(const json_t *json, float open, float *bound)
{
    *bound = is_float(json) ? (float)json_number_value(json) : open;
    return is_float(json) || json_is_null(json);
}

static gboolean read_numbers(const json_t *list, size_t count, double *numbers)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_float(json_array_get(list, i)))
            return FALSE;
        numbers[i] = json_number_value(json_array_get(list, i));
    }
    return json_array_size(list) == count;
}

static gboolean read_axis(const struct spec *spec, const json_t *table, const char *key,
                          struct lookup_axis *axis, GError **error)
{
    json_t *object = json_object_get(table, key);
    if (json_object_size(object) != 1)
        return fail(error, RULD_ERROR_INVALID,
                    "the table's \"%s\" must be one input with its points, as in {\"%s\": [0, 10]}",
                    key, spec->names[0]);
    void *member = json_object_iter(object);
    if (!need_input(spec, json_object_iter_key(member), key, &axis->input, error))
        return FALSE;
    const json_t *points = json_object_iter_value(member);
    axis->count = json_array_size(points);
    axis->points = g_new(double, axis->count);
    if (axis->count < 2 || !read_numbers(points, axis->count, axis->points))
        return fail(error, RULD_ERROR_INVALID, "the table's \"%s\" needs two or more numbers", key);
    for (size_t i = 1; i < axis->count; i++)
        if ((float)axis->points[i] <= (float)axis->points[i - 1])
            return fail(error, RULD_ERROR_INVALID,
                        "the table's \"%s\" must rise, but point %zu is %g after %g", key, i + 1,
                        axis->points[i], axis->points[i - 1]);
    return TRUE;
}

static gboolean read_table(const struct spec *spec, const json_t *table, struct lookup *lookup,
                           GError **error)
{
    static const char *const keys[] = {"rows", "columns", "values", NULL};
    if (!json_check_keys(table, keys, "\"table\"", error) ||
        !read_axis(spec, table, "rows", &lookup->rows, error) ||
        (json_object_get(table, "columns") &&
         !read_axis(spec, table, "columns", &lookup->columns, error)))
        return FALSE;
    const size_t rows = lookup->rows.count, columns = lookup->columns.count;
    if (columns && lookup->rows.input == lookup->columns.input)
        return fail(error, RULD_ERROR_INVALID, "the table's rows and columns have the same input");
    if (rows * MAX(columns, 1) > SPEC_TABLE_VALUES)
        return fail(error, RULD_ERROR_TOO_LARGE, "a table may hold %d values at most",
                    SPEC_TABLE_VALUES);
    lookup->values = g_new(double, rows *MAX(columns, 1));
    const json_t *values = json_object_get(table, "values");
    if (columns ? json_array_size(values) != rows : !read_numbers(values, rows, lookup->values))
        return fail(error, RULD_ERROR_INVALID,
                    "the table's \"values\" must be %zu %s, one for each point of \"rows\"", rows,
                    columns ? "lists" : "numbers");
    for (size_t row = 0; columns && row < rows; row++)
        if (!read_numbers(json_array_get(values, row), columns, lookup->values + row * columns))
            return fail(error, RULD_ERROR_INVALID,
                        "row %zu of the table's \"values\" must be %zu numbers, one for each "
                        "point of \"columns\"",
                        row + 1, columns);
    return TRUE;
}

static struct validity_range *find_range(struct hme_expert *expert, size_t input)
{
    for (size_t i = 0; i < expert->ranges; i++)
        if (expert->range[i].input == input)
            return &expert->range[i];
    return NULL;
}

static gboolean read_ranges(const struct spec *spec, json_t *valid, struct hme_expert *expert,
                            GError **error)
{
    if (valid && !json_is_object(valid))
        return fail(error, RULD_ERROR_INVALID, "\"valid\" must be an object with inputs as keys");
    const char *name;
    json_t *pair;
    json_object_foreach (valid, name, pair) {
        struct validity_range range = {0};
        if (!need_input(spec, name, "valid", &range.input, error))
            return FALSE;
        if (json_array_size(pair) != 2 ||
            !spec_read_bound(json_array_get(pair, 0), -INFINITY, &range.lower) ||
            !spec_read_bound(json_array_get(pair, 1), INFINITY, &range.upper) ||
            range.lower >= range.upper)
            return fail(error, RULD_ERROR_INVALID,
                        "\"valid\" of \"%s\" must be [lowest, highest], with null for an open side",
                        name);
        expert->range[expert->ranges++] = range;
    }
    return TRUE;
}

static void add_axis_range(struct hme_expert *expert, const struct lookup_axis *axis)
{
    if (!axis->count || find_range(expert, axis->input))
        return;
    const double first = axis->points[0], last = axis->points[axis->count - 1];
    const double margin = AXIS_MARGIN * (last - first);
    expert->range[expert->ranges++] = (struct validity_range){
        .input = axis->input, .lower = (float)(first - margin), .upper = (float)(last + margin)};
}

/* One number for every border, as in the paper, or one for each input. */
static gboolean read_slopes(const struct spec *spec, json_t *slopes, struct hme_expert *expert,
                            GError **error)
{
    if (json_is_object(slopes)) {
        const char *name;
        json_t *value;
        json_object_foreach (slopes, name, value) {
            size_t input;
            if (!need_input(spec, name, "slope", &input, error))
                return FALSE;
            if (!find_range(expert, input))
                return fail(error, RULD_ERROR_INVALID,
                            "\"slope\" names \"%s\", which has no range in \"valid\"", name);
        }
    }
    for (size_t i = 0; i < expert->ranges; i++) {
        struct validity_range *range = &expert->range[i];
        const json_t *slope =
            json_is_object(slopes) ? json_object_get(slopes, spec->names[range->input]) : slopes;
        if (slope && (!spec_read_bound(slope, 0, &range->slope) || range->slope <= 0))
            return fail(error, RULD_ERROR_INVALID, "\"slope\" must be a number above 0");
    }
    return TRUE;
}

static gboolean read_kind(struct spec *spec, const json_t *json, size_t index, GError **error)
{
    static const char *const network_keys[] = {"hidden", "inputs", NULL};
    struct spec_expert *expert = &spec->experts[index];
    struct hme_expert *shape = &spec->shape.expert[index];
    const json_t *formula = json_object_get(json, "formula");
    const json_t *table = json_object_get(json, "table");
    const json_t *learned = json_object_get(json, "learned");
    shape->known = formula || table;
    shape->learned = learned;
    if (!shape->known && !shape->learned)
        return fail(error, RULD_ERROR_INVALID,
                    "it needs a \"formula\", a \"table\" or \"learned\"");
    if (learned && (!json_check_keys(learned, network_keys, "\"learned\"", error) ||
                    !spec_read_network(spec, learned, &shape->network, error)))
        return FALSE;
    expert->formula = json_string_value(formula);
    if (formula && !expert->formula)
        return fail(error, RULD_ERROR_INVALID, "\"formula\" must be text, in quotes");
    return !table || read_table(spec, table, &expert->lookup, error);
}

static gboolean read_spread(const struct spec *spec, const json_t *json, float *spread,
                            GError **error)
{
    const json_t *own = json_object_get(json, "spread");
    const json_t *stated = own ? own : json_object_get(spec->json, "spread");
    if (stated && (!spec_read_bound(stated, 0, spread) || *spread < 0.001F || *spread > 2))
        return fail(error, RULD_ERROR_INVALID,
                    "\"spread\" is a share of the life, from 0.001 to 2: with 0.2, two lives in "
                    "three end within about 20%% of the law's");
    return TRUE;
}

static gboolean read_expert(struct spec *spec, const json_t *json, size_t index, GError **error)
{
    static const char *const keys[] = {"name",  "formula", "table",  "learned",
                                       "valid", "slope",   "spread", NULL};
    struct spec_expert *expert = &spec->experts[index];
    struct hme_expert *shape = &spec->shape.expert[index];
    if (!json_check_keys(json, keys, "it", error) ||
        !schema_check_name(expert->name, "expert", error))
        return FALSE;
    for (size_t other = 0; other < index; other++)
        if (g_str_equal(spec->experts[other].name, expert->name))
            return fail(error, RULD_ERROR_INVALID, "another expert has the same name");
    if (!read_kind(spec, json, index, error) ||
        !read_ranges(spec, json_object_get(json, "valid"), shape, error))
        return FALSE;
    add_axis_range(shape, &expert->lookup.rows);
    add_axis_range(shape, &expert->lookup.columns);
    return read_slopes(spec, json_object_get(json, "slope"), shape, error) &&
           read_spread(spec, json, &expert->spread, error);
}

gboolean spec_add_expert(struct spec *spec, const json_t *json, GError **error)
{
    const size_t index = spec->shape.experts++;
    const char *name = json_string_value(json_object_get(json, "name"));
    spec->experts[index].name = name;
    if (read_expert(spec, json, index, error))
        return TRUE;
    if (schema_check_name(name, "expert", NULL))
        g_prefix_error(error, "expert \"%s\": ", name);
    else
        g_prefix_error(error, "expert %zu: ", index + 1);
    return FALSE;
}
