#include "daemon/hme/binding.h"

#include "daemon/error.h"

/* A spec that was written for a file may name a sensor by its whole header, with the unit. */
static ptrdiff_t find_sensor(const struct schema *schema, const char *column)
{
    ptrdiff_t found = schema_find_sensor(schema, column);
    for (size_t i = 0; found < 0 && i < schema->rules.sensors; i++) {
        const char *unit = schema_sensor_unit(schema, i);
        if (!unit)
            continue;
        g_autofree char *square = g_strdup_printf("%s [%s]", schema->sensors[i], unit);
        g_autofree char *round = g_strdup_printf("%s (%s)", schema->sensors[i], unit);
        if (!g_ascii_strcasecmp(column, square) || !g_ascii_strcasecmp(column, round))
            found = (ptrdiff_t)i;
    }
    return found;
}

gboolean binding_find(struct binding *binding, const struct spec *spec, const struct schema *schema,
                      gboolean life_law, GError **error)
{
    binding->count = life_law ? spec->shape.inputs : spec->variables;
    for (size_t i = 0; i < binding->count; i++) {
        const gboolean age = life_law && !g_ascii_strcasecmp(spec->columns[i], BINDING_AGE_NAME);
        binding->sensor[i] = age ? -1 : find_sensor(schema, spec->columns[i]);
        if (age || binding->sensor[i] >= 0)
            continue;
        g_autofree char *sensors = g_strjoinv(", ", schema->sensors);
        return fail(error, RULD_ERROR_INVALID,
                    "the spec of \"%s\" reads \"%s\", which is not among the sensors: %s",
                    spec->name, spec->columns[i], sensors);
    }
    return TRUE;
}

void binding_apply(const struct binding *binding, const float *values, float age, float *variables)
{
    for (size_t i = 0; i < binding->count; i++)
        variables[i] = binding->sensor[i] < 0 ? age : values[binding->sensor[i]];
}
