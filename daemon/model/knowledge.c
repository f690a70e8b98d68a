#include "daemon/model/knowledge.h"

#include "daemon/error.h"

#define LAW_KEY "life_law"
#define EXPECTED_KEY "expected"

gboolean knowledge_specs_from_json(struct knowledge_specs *specs, const json_t *expected,
                                   const json_t *life_law, GError **error)
{
    if (expected && (!json_is_array(expected) || json_array_size(expected) > MOST_EXPECTATIONS))
        return fail(error, RULD_ERROR_INVALID, "expected values must be a list of at most %d specs",
                    MOST_EXPECTATIONS);
    for (size_t i = 0; i < json_array_size(expected); i++) {
        specs->expectation[i] = spec_from_json(json_array_get(expected, i), error);
        if (!specs->expectation[i]) {
            g_prefix_error(error, "expected value %zu: ", i + 1);
            return FALSE;
        }
        specs->expectations++;
    }
    specs->life_law = life_law ? spec_from_json(life_law, error) : NULL;
    if (!life_law || specs->life_law)
        return TRUE;
    g_prefix_error(error, "the life law: ");
    return FALSE;
}

void knowledge_specs_clear(struct knowledge_specs *specs)
{
    for (size_t i = 0; i < specs->expectations; i++)
        spec_unref(specs->expectation[i]);
    spec_unref(specs->life_law);
}

gboolean knowledge_init(struct knowledge *knowledge, const struct knowledge_specs *specs,
                        const struct schema *schema, GError **error)
{
    knowledge->specs = *specs; /* each mixture holds a reference to its spec */
    knowledge->sensors = schema->rules.sensors;
    for (size_t i = 0; i < specs->expectations; i++) {
        const struct spec *spec = specs->expectation[i];
        for (size_t other = 0; other < i; other++)
            if (g_str_equal(specs->expectation[other]->name, spec->name))
                return fail(error, RULD_ERROR_INVALID,
                            "two specs expect \"%s\"; give one of them another \"name\"",
                            spec->name);
        if (!expectation_init(&knowledge->expectation[i], spec, schema, error))
            return FALSE;
        if (spec->rul_input)
            knowledge->residual_of[knowledge->residuals++] = i;
    }
    return !specs->life_law || life_law_init(&knowledge->law, specs->life_law, schema, error);
}

void knowledge_clear(struct knowledge *knowledge)
{
    for (size_t i = 0; i < knowledge->specs.expectations; i++)
        expectation_clear(&knowledge->expectation[i]);
    life_law_clear(&knowledge->law);
}

static char *tensor_name(size_t expectation)
{
    return g_strdup_printf(EXPECTED_KEY ".%zu", expectation);
}

void knowledge_write(const struct knowledge *knowledge, struct safetensors *file)
{
    json_t *document = safetensors_document(file), *expected = json_array();
    for (size_t i = 0; i < knowledge->specs.expectations; i++) {
        g_autofree char *name = tensor_name(i);
        json_array_append_new(expected, fitted_write(knowledge->expectation[i].fitted, file, name));
    }
    json_object_set_new(document, EXPECTED_KEY, expected);
    if (knowledge->specs.life_law)
        json_object_set_new(document, LAW_KEY, fitted_write(knowledge->law.fitted, file, LAW_KEY));
}

gboolean knowledge_read(struct knowledge *knowledge, const struct safetensors *file,
                        const struct schema *schema, GError **error)
{
    const json_t *document = safetensors_document(file);
    g_auto(knowledge_specs_auto) specs = {0};
    if (!knowledge_specs_from_json(&specs, json_object_get(document, EXPECTED_KEY),
                                   json_object_get(document, LAW_KEY), error) ||
        !knowledge_init(knowledge, &specs, schema, error))
        return FALSE;
    for (size_t i = 0; i < specs.expectations; i++) {
        g_autofree char *name = tensor_name(i);
        if (!fitted_read(knowledge->expectation[i].fitted, file, name, error))
            return FALSE;
    }
    return !specs.life_law || fitted_read(knowledge->law.fitted, file, LAW_KEY, error);
}

void knowledge_describe(const struct knowledge *knowledge, json_t *description)
{
    g_autoptr(json_t) expected = json_array();
    for (size_t i = 0; i < knowledge->specs.expectations; i++)
        json_array_append_new(expected, fitted_describe(knowledge->expectation[i].fitted, 1));
    if (knowledge->specs.expectations)
        json_object_set(description, EXPECTED_KEY, expected);
    if (knowledge->specs.life_law)
        json_object_set_new(description, LAW_KEY,
                            fitted_describe(knowledge->law.fitted, knowledge->law.units_per_step));
}

struct knowledge_calculators knowledge_calculators_new(const struct knowledge *knowledge)
{
    const struct knowledge_specs *specs = &knowledge->specs;
    struct knowledge_calculators calculators = {
        .law = specs->life_law ? calculator_new(specs->life_law, NULL) : NULL};
    for (size_t i = 0; i < specs->expectations; i++)
        calculators.expectation[i] = calculator_new(specs->expectation[i], NULL);
    return calculators;
}

void knowledge_calculators_clear(struct knowledge_calculators *calculators)
{
    for (size_t i = 0; i < MOST_EXPECTATIONS; i++)
        calculator_free(calculators->expectation[i]);
    calculator_free(calculators->law);
}

void knowledge_extend(const struct knowledge *knowledge,
                      const struct knowledge_calculators *calculators, const float *values,
                      size_t steps, float *inputs)
{
    for (size_t t = 0; t < steps; t++, values += knowledge->sensors) {
        memcpy(inputs, values, knowledge->sensors * sizeof *inputs);
        inputs += knowledge->sensors;
        for (size_t r = 0; r < knowledge->residuals; r++) {
            const size_t i = knowledge->residual_of[r];
            *inputs++ = expectation_residual(&knowledge->expectation[i],
                                             calculators->expectation[i], values);
        }
    }
}
