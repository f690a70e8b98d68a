#include "daemon/cli/train_specs.h"

#include <stdio.h>

#include "daemon/error.h"

void train_specs_add(GOptionContext *context, struct train_specs *specs)
{
    const GOptionEntry entries[] = {
        {"expect", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &specs->expect,
         "What a sensor should show, given the others; repeatable", "SPEC"},
        {"life-law", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &specs->life_law,
         "Formulas or tables for RUL, to mix with the LSTM or to serve alone", "SPEC"},
        {"specs-from", 0, 0, G_OPTION_ARG_FILENAME, &specs->from,
         "Take those specs from an earlier model", "MODEL"},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

void train_specs_clear(struct train_specs *specs)
{
    g_strfreev(specs->expect);
    g_strfreev(specs->life_law);
    g_free(specs->from);
    knowledge_specs_clear(&specs->loaded);
    model_unref(specs->previous);
}

gboolean train_specs_load(struct train_specs *specs, struct training_options *options,
                          GError **error)
{
    struct knowledge_specs *loaded = &specs->loaded;
    if ((specs->expect && g_strv_length(specs->expect) > MOST_EXPECTATIONS) ||
        (specs->life_law && specs->life_law[1]))
        return fail(error, RULD_ERROR_INVALID,
                    "a model takes one --life-law and %d --expect at most", MOST_EXPECTATIONS);
    for (char **path = specs->expect; path && *path; path++) {
        loaded->expectation[loaded->expectations] = spec_from_file(*path, error);
        if (!loaded->expectation[loaded->expectations++])
            return FALSE;
    }
    loaded->life_law = specs->life_law ? spec_from_file(*specs->life_law, error) : NULL;
    if (specs->life_law && !loaded->life_law)
        return FALSE;
    options->specs = *loaded;
    options->previous = specs->previous = specs->from ? model_load(specs->from, error) : NULL;
    return !specs->from || specs->previous;
}

static void show_mixture(const char *role, const json_t *mixture)
{
    printf("%s %s:", role, json_string_value(json_object_get(mixture, "name")));
    if (!json_is_true(json_object_get(mixture, "fitted"))) {
        printf(" no steps to fit it to, so its weights follow its ranges\n");
        return;
    }
    size_t index;
    json_t *expert;
    json_array_foreach (json_object_get(mixture, "experts"), index, expert)
        printf("%s %s %.0f%%", index ? "," : "", json_string_value(json_object_get(expert, "name")),
               100 * json_number_value(json_object_get(expert, "share")));
    printf(" of steps\n");
}

void train_specs_show(const struct model *model)
{
    g_autoptr(json_t) about = model_describe(model);
    size_t index;
    json_t *mixture;
    json_array_foreach (json_object_get(about, "expected"), index, mixture)
        show_mixture("Expected", mixture);
    if (json_object_get(about, "life_law"))
        show_mixture("Life law for", json_object_get(about, "life_law"));
}
