#include <math.h>
#include <stdio.h>

#include "daemon/cli/command.h"
#include "daemon/cli/hme_rows.h"
#include "daemon/cli/model_output.h"
#include "daemon/error.h"
#include "daemon/hme/fitted.h"

extern const struct command hme_fit_command;

static void print_summary(const struct fitted *fitted, const struct hme_samples *samples,
                          const struct hme_fit_report *report)
{
    double error = 0;
    size_t answered = 0;
    for (size_t row = 0; row < samples->count; row++) {
        const struct hme_case input = hme_sample_case(samples, row);
        struct hme_answer answer;
        hme_predict(fitted->hme, &input, &answer);
        if (hme_sample_is_complete(samples, row) && !isnan(answer.value)) {
            error += fabsf(answer.value - hme_sample_target(samples, row));
            answered++;
        }
    }
    printf("Fitted %s to %zu rows, with a mean absolute error of %.4g on them.\n",
           fitted->spec->name, report->used, error / (double)answered);
    if (report->incomplete)
        printf("Left out %zu rows that lack an input or the target.\n", report->incomplete);
    if (report->uncovered)
        printf("Left out %zu rows for which no expert is valid.\n", report->uncovered);
    printf("\n   rows  deviation  expert\n");
    for (size_t j = 0; j < fitted->spec->shape.experts; j++)
        printf("%6.1f%% %10.4g  %s\n", 100 * fitted->hme->share[j], fitted->hme->deviation[j],
               fitted->spec->experts[j].name);
}

static gboolean run(int argc, char **argv, GError **error)
{
    g_autofree char *out = NULL;
    gint64 seed = 1;
    const GOptionEntry entries[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &out, "Where to write the model", "MODEL"},
        {"seed", 0, 0, G_OPTION_ARG_INT64, &seed, "The random seed (1)", "N"},
        {0},
    };
    g_auto(table_options_auto) table = {0};
    g_autoptr(GOptionContext) options = command_options(&hme_fit_command, entries);
    table_options_add(options, &table, TABLE_OPTIONS_TEXT);
    if (!command_parse(&hme_fit_command, options, &argc, &argv, 2, -1, error) ||
        !model_output_check(out, error))
        return FALSE;
    g_autoptr(spec_auto) spec = spec_from_file(argv[1], error);
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(float));
    if (!spec || !hme_rows_read(spec, argv + 2, &table, variables, error))
        return FALSE;

    const struct hme_samples samples =
        fitted_samples(spec, (float *)variables->data, variables->len / spec->variables);
    G_GNUC_UNUSED g_autofree float *rows = samples.rows;
    g_autoptr(fitted_auto) fitted = fitted_new(spec, &spec->shape);
    const struct hme_fit_options fitting = {.seed = (uint64_t)seed};
    struct hme_fit_report report;
    if (!fitted_check(hme_fit(fitted->hme, &samples, &fitting, &report), &report, error))
        return FALSE;
    g_autoptr(GBytes) bytes = fitted_to_bytes(fitted);
    if (!model_output_write(out, bytes, error))
        return FALSE;
    print_summary(fitted, &samples, &report);
    return TRUE;
}

const struct command hme_fit_command = {
    .name = "hme fit",
    .arguments = "SPEC FILE... --out MODEL",
    .summary = "Fit a mixture of formulas, tables and learned experts to data",
    .example =
        "ruld hme fit conf/hme/electric-car.json trips/*.csv --encoding latin1 --out power.model",
    .run = run,
};
