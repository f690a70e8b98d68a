#include "daemon/hme/spec.h"

#include <math.h>

#include "daemon/error.h"
#include "daemon/formats/json_file.h"
#include "daemon/formats/schema.h"
#include "daemon/hme/calculator.h"
#include "daemon/hme/formula.h"
#include "daemon/hme/spec_expert.h"

G_STATIC_ASSERT(HME_INPUTS < FORMULA_NAMES);

ptrdiff_t spec_find_input(const struct spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->shape.inputs; i++)
        if (g_strcmp0(spec->names[i], name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

static gboolean read_inputs(struct spec *spec, GError **error)
{
    const json_t *inputs = json_object_get(spec->json, "inputs");
    const size_t count = json_array_size(inputs);
    if (count < 1 || count > HME_INPUTS)
        return fail(error, RULD_ERROR_INVALID, "\"inputs\" must be a list of 1 to %d names",
                    HME_INPUTS);
    for (size_t i = 0; i < count; i++) {
        const char *name = json_string_value(json_array_get(inputs, i));
        if (!schema_check_name(name, "input", error))
            return FALSE;
        if (spec_find_input(spec, name) >= 0)
            return fail(error, RULD_ERROR_INVALID, "\"inputs\" names \"%s\" twice", name);
        spec->names[spec->shape.inputs++] = name;
    }
    return TRUE;
}

/* The target's formula decides which further columns are read. */
static gboolean read_target(struct spec *spec, GError **error)
{
    spec->target = json_string_value(json_object_get(spec->json, "target"));
    if (!spec->target)
        return fail(error, RULD_ERROR_INVALID,
                    "\"target\" must be a column's name, or a formula of columns");
    struct formula_scope scope = {.count = spec->shape.inputs, .new_names = spec->strings};
    for (size_t i = 0; i < scope.count; i++)
        scope.names[i] = spec->names[i];
    g_autoptr(formula_auto) target = formula_new(spec->target, &scope, error);
    if (!target) {
        g_prefix_error(error, "\"target\": ");
        return FALSE;
    }
    if (scope.count == spec->shape.inputs)
        return fail(error, RULD_ERROR_INVALID,
                    "\"target\" must use a column that is not among \"inputs\"");
    spec->variables = scope.count;
    for (size_t i = 0; i < scope.count; i++)
        spec->names[i] = scope.names[i];
    return TRUE;
}

static gboolean read_columns(struct spec *spec, GError **error)
{
    const json_t *columns = json_object_get(spec->json, "columns");
    if (columns && !json_is_object(columns))
        return fail(error, RULD_ERROR_INVALID, "\"columns\" must map short names to headers");
    for (size_t i = 0; i < spec->variables; i++) {
        const json_t *header = json_object_get(columns, spec->names[i]);
        spec->columns[i] = header ? json_string_value(header) : spec->names[i];
        if (!schema_check_name(spec->columns[i], "column", error)) {
            g_prefix_error(error, "\"columns\" of \"%s\": ", spec->names[i]);
            return FALSE;
        }
        for (size_t other = 0; other < i; other++)
            if (g_ascii_strcasecmp(spec->columns[other], spec->columns[i]) == 0)
                return fail(error, RULD_ERROR_INVALID, "\"%s\" and \"%s\" are the same column",
                            spec->names[other], spec->names[i]);
    }
    return TRUE;
}

static gboolean read_labels(struct spec *spec, GError **error)
{
    const json_t *name = json_object_get(spec->json, "name");
    const json_t *unit = json_object_get(spec->json, "unit");
    spec->name = name ? json_string_value(name) : spec->target;
    spec->unit = json_string_value(unit);
    if (!name && !schema_check_name(spec->name, "target", NULL))
        return fail(error, RULD_ERROR_INVALID, "so long a \"target\" needs a short \"name\"");
    return schema_check_name(spec->name, "target", error) &&
           (!unit || schema_check_name(spec->unit, "unit", error));
}

static gboolean read_limits(struct spec *spec, GError **error)
{
    const json_t *limits = json_object_get(spec->json, "limits");
    gboolean right = !limits || json_array_size(limits) == 2;
    for (size_t side = 0; side < 2; side++) {
        const json_t *stated = json_array_get(limits, side);
        struct spec_limit *limit = &spec->limits[side];
        limit->formula = json_string_value(stated);
        if (!spec_read_bound(stated, side ? INFINITY : -INFINITY, &limit->value))
            right = right && (!stated || limit->formula);
    }
    if (!right || spec->limits[0].value >= spec->limits[1].value)
        return fail(error, RULD_ERROR_INVALID,
                    "\"limits\" must be [lowest, highest], each a number, a formula or null");
    return TRUE;
}

static gboolean read_gate(struct spec *spec, GError **error)
{
    static const char *const keys[] = {"hidden", "inputs", "as_printed", NULL};
    const json_t *gate = json_object_get(spec->json, "gate");
    const json_t *as_printed = json_object_get(gate, "as_printed");
    if (gate && !json_check_keys(gate, keys, "\"gate\"", error))
        return FALSE;
    if (as_printed && !json_is_boolean(as_printed))
        return fail(error, RULD_ERROR_INVALID, "\"gate\": \"as_printed\" must be true or false");
    spec->shape.as_printed = json_is_true(as_printed);
    if (spec_read_network(spec, gate, &spec->shape.gate, error))
        return TRUE;
    g_prefix_error(error, "\"gate\": ");
    return FALSE;
}

/* What matters only in a fleet's model. */
static gboolean read_live_settings(struct spec *spec, GError **error)
{
    const json_t *rul_input = json_object_get(spec->json, "rul_input");
    if (rul_input && !json_is_boolean(rul_input))
        return fail(error, RULD_ERROR_INVALID, "\"rul_input\" must be true or false");
    spec->rul_input = !json_is_false(rul_input);
    const json_t *list = json_object_get(spec->json, "averaged");
    struct hme_network_shape chosen = {0};
    if (list && !spec_read_inputs(spec, list, "averaged", &chosen, error))
        return FALSE;
    for (size_t i = 0; i < chosen.inputs; i++)
        spec->averaged[chosen.input[i]] = true;
    return TRUE;
}

static gboolean read_experts(struct spec *spec, GError **error)
{
    /* One place stays free for the LSTM, which joins a life law. */
    const json_t *experts = json_object_get(spec->json, "experts");
    if (json_array_size(experts) < 1 || json_array_size(experts) >= HME_EXPERTS)
        return fail(error, RULD_ERROR_INVALID, "\"experts\" must be a list of 1 to %d experts",
                    HME_EXPERTS - 1);
    for (size_t i = 0; i < json_array_size(experts); i++)
        if (!spec_add_expert(spec, json_array_get(experts, i), error))
            return FALSE;
    g_autoptr(calculator_auto) trial = calculator_new(spec, error);
    return trial != NULL;
}

struct spec *spec_from_json(const json_t *json, GError **error)
{
    static const char *const keys[] = {"name",     "description", "unit", "target",  "inputs",
                                       "columns",  "limits",      "gate", "experts", "spread",
                                       "averaged", "rul_input",   NULL};
    if (!json_check_keys(json, keys, "the spec", error))
        return NULL;
    g_autoptr(spec_auto) spec = g_atomic_rc_box_new0(struct spec);
    spec->json = json_deep_copy(json);
    spec->strings = g_string_chunk_new(256);
    spec->names = g_new0(const char *, FORMULA_NAMES + 1);
    spec->columns = g_new0(const char *, FORMULA_NAMES + 1);
    if (!read_inputs(spec, error) || !read_target(spec, error) || !read_columns(spec, error) ||
        !read_labels(spec, error) || !read_limits(spec, error) || !read_gate(spec, error) ||
        !read_live_settings(spec, error) || !read_experts(spec, error))
        return NULL;
    return g_steal_pointer(&spec);
}

struct spec *spec_from_file(const char *path, GError **error)
{
    g_autoptr(json_t) json = json_read_file(path, error);
    if (!json)
        return NULL;
    struct spec *spec = spec_from_json(json, error);
    if (!spec)
        g_prefix_error(error, "%s: ", path);
    return spec;
}

struct spec *spec_ref(const struct spec *spec)
{
    return g_atomic_rc_box_acquire((struct spec *)spec);
}

static void clear(void *box)
{
    struct spec *spec = box;
    for (size_t i = 0; i < spec->shape.experts; i++) {
        g_free(spec->experts[i].lookup.rows.points);
        g_free(spec->experts[i].lookup.columns.points);
        g_free(spec->experts[i].lookup.values);
    }
    g_free(spec->names);
    g_free(spec->columns);
    g_string_chunk_free(spec->strings);
    json_decref(spec->json);
}

void spec_unref(struct spec *spec)
{
    if (spec)
        g_atomic_rc_box_release_full(spec, clear);
}
