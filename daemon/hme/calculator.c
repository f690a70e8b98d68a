#include "daemon/hme/calculator.h"

#include <math.h>

#include "daemon/error.h"
#include "daemon/hme/formula.h"

struct calculator {
    const struct spec *spec;
    struct formula_scope all;    /* for the target */
    struct formula_scope inputs; /* for the rest, which must not see the target's columns */
    struct formula *target;
    struct formula *limits[2];
    struct formula *experts[HME_EXPERTS];
};

static gboolean compile_expert(struct calculator *calculator, size_t index, GError **error)
{
    const struct spec *spec = calculator->spec;
    const struct spec_expert *expert = &spec->experts[index];
    const size_t table = spec->shape.inputs;
    if (!expert->formula)
        return TRUE;
    calculator->inputs.count = table + (expert->lookup.values != NULL);
    calculator->experts[index] = formula_new(expert->formula, &calculator->inputs, error);
    if (!calculator->experts[index])
        return FALSE;
    if (expert->lookup.values && !formula_uses(calculator->experts[index], table))
        return fail(error, RULD_ERROR_INVALID,
                    "beside a table it must use the table's value, as in \"" SPEC_TABLE_VARIABLE
                    " - 1\"");
    return TRUE;
}

struct calculator *calculator_new(const struct spec *spec, GError **error)
{
    g_autoptr(calculator_auto) calculator = g_new0(struct calculator, 1);
    calculator->spec = spec;
    for (size_t i = 0; i < spec->variables; i++)
        calculator->all.names[i] = calculator->inputs.names[i] = spec->names[i];
    calculator->all.count = spec->variables;
    calculator->inputs.count = spec->shape.inputs;
    calculator->inputs.names[spec->shape.inputs] = SPEC_TABLE_VARIABLE;
    calculator->target = formula_new(spec->target, &calculator->all, error);
    if (!calculator->target)
        return NULL;
    for (size_t side = 0; side < 2; side++) {
        const char *text = spec->limits[side].formula;
        calculator->limits[side] = text ? formula_new(text, &calculator->inputs, error) : NULL;
        if (text && !calculator->limits[side]) {
            g_prefix_error(error, "the %s limit: ", side ? "upper" : "lower");
            return NULL;
        }
    }
    for (size_t i = 0; i < spec->shape.experts; i++)
        if (!compile_expert(calculator, i, error)) {
            g_prefix_error(error, "expert \"%s\": \"formula\": ", spec->experts[i].name);
            return NULL;
        }
    return g_steal_pointer(&calculator);
}

void calculator_free(struct calculator *calculator)
{
    if (!calculator)
        return;
    formula_free(calculator->target);
    formula_free(calculator->limits[0]);
    formula_free(calculator->limits[1]);
    for (size_t i = 0; i < HME_EXPERTS; i++)
        formula_free(calculator->experts[i]);
    g_free(calculator);
}

float calculator_run(struct calculator *calculator, const float *variables, float *known,
                     float *limits)
{
    const struct spec *spec = calculator->spec;
    double *inputs = calculator->inputs.values, *table = inputs + spec->shape.inputs;
    for (size_t i = 0; i < spec->variables; i++)
        calculator->all.values[i] = inputs[i] = variables[i];
    for (size_t i = 0; i < spec->shape.experts; i++) {
        const struct lookup *lookup = &spec->experts[i].lookup;
        *table = lookup->values ? lookup_value(lookup, inputs) : NAN;
        known[i] = calculator->experts[i] ? formula_value(calculator->experts[i]) : (float)*table;
    }
    for (size_t side = 0; side < 2; side++)
        limits[side] = calculator->limits[side] ? formula_value(calculator->limits[side])
                                                : spec->limits[side].value;
    return formula_value(calculator->target);
}
