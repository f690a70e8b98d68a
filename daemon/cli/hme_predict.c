#include <math.h>
#include <stdio.h>
#include <string.h>

#include "daemon/cli/command.h"
#include "daemon/formats/columns.h"
#include "daemon/formats/csv_write.h"
#include "daemon/hme/fitted.h"

extern const struct command hme_predict_command;

static void print_line(GString *line)
{
    g_string_append_c(line, '\n');
    fwrite(line->str, 1, line->len, stdout);
    g_string_truncate(line, 0);
}

static void print_header(const struct spec *spec, gboolean details, GString *line)
{
    g_string_append(line, "prediction");
    for (size_t j = 0; j < spec->shape.experts; j++)
        csv_append_text(g_string_append_c(line, ','), spec->experts[j].name);
    if (details)
        g_string_append(line, ",confidence,unclamped");
    for (size_t j = 0; details && j < spec->shape.experts; j++) {
        g_autofree char *name = g_strconcat(spec->experts[j].name, "_validity", NULL);
        csv_append_text(g_string_append_c(line, ','), name);
    }
    print_line(line);
}

static void print_answer(const struct hme_answer *answer, size_t experts, gboolean details,
                         GString *line)
{
    csv_append_float(line, answer->value);
    for (size_t j = 0; j < experts; j++)
        csv_append_float(g_string_append_c(line, ','), answer->weights[j]);
    if (details) {
        csv_append_float(g_string_append_c(line, ','), answer->confidence);
        csv_append_float(g_string_append_c(line, ','), answer->unclamped);
    }
    for (size_t j = 0; details && j < experts; j++)
        csv_append_float(g_string_append_c(line, ','), answer->validities[j]);
    print_line(line);
}

static gboolean run(int argc, char **argv, GError **error)
{
    gboolean details = FALSE;
    const GOptionEntry entries[] = {
        {"details", 0, 0, G_OPTION_ARG_NONE, &details,
         "Add the confidence, the value before the limits, and each expert's validity", NULL},
        {0},
    };
    g_auto(table_options_auto) table = {0};
    g_autoptr(GOptionContext) options = command_options(&hme_predict_command, entries);
    table_options_add(options, &table, TABLE_OPTIONS_TEXT);
    if (!command_parse(&hme_predict_command, options, &argc, &argv, 2, 2, error))
        return FALSE;
    g_autoptr(fitted_auto) fitted = fitted_from_file(argv[1], error);
    if (!fitted)
        return FALSE;

    /* The file need not hold the target's columns. */
    const struct spec *spec = fitted->spec;
    const size_t inputs = spec->shape.inputs;
    const char *columns[HME_INPUTS + 1] = {0};
    memcpy(columns, spec->columns, inputs * sizeof(char *));
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(float));
    if (!columns_read(argv[2], &table, columns, values, error))
        return FALSE;

    g_autoptr(calculator_auto) calculator = calculator_new(spec, NULL);
    g_autofree float *variables = g_new0(float, spec->variables);
    g_autoptr(GString) line = g_string_new(NULL);
    print_header(spec, details, line);
    for (size_t first = 0; first < values->len; first += inputs) {
        memcpy(variables, &g_array_index(values, float, first), inputs * sizeof(float));
        struct hme_answer answer;
        fitted_predict(fitted, calculator, variables, &answer);
        print_answer(&answer, spec->shape.experts, details, line);
    }
    return TRUE;
}

const struct command hme_predict_command = {
    .name = "hme predict",
    .arguments = "MODEL FILE",
    .summary = "Print a fitted mixture's prediction and its experts' weights for each row",
    .example = "ruld hme predict power.model trip.csv --details",
    .run = run,
};
