/* ruld predict: what the daemon would have said after each step of a file, as CSV. */
#include <stdio.h>

#include "daemon/cli/command.h"
#include "daemon/cli/dataset.h"
#include "daemon/cli/option_range.h"
#include "daemon/fleet/report.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/csv_write.h"
#include "daemon/model/score.h"

#define NO_HORIZON (-G_MAXDOUBLE)

extern const struct command predict_command;

struct printer {
    const struct model *model;
    gboolean last_only;
    double horizon; /* in cycles or hours */
    int decimals;
    gboolean has_life_law;
    struct model_workspace *workspace;
    GString *line;
    size_t rows, out_of_range;
};

/* Enough to show a thousandth of a step, and of a cycle or an hour. */
static int decimals_for(double units_per_step)
{
    return 3 + (int)fmax(ceil(-log10(units_per_step)), 0);
}

/* A comma and the number, or only the comma for NaN. Scaling it to an integer is several times
 * faster than printing a double, which would take longer than the model does. */
static void append_number(GString *line, double value, int decimals)
{
    g_string_append_c(line, ',');
    if (!isfinite(value))
        return;
    long long scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    const long long scaled = llround(fabs(value) * (double)scale);
    char text[48];
    g_string_append_len(line, text,
                        snprintf(text, sizeof text, "%s%lld.%0*lld", value < 0 ? "-" : "",
                                 scaled / scale, decimals, scaled % scale));
}

/* Of each quantity that the model has an expected value for, these get a column. */
static const char *const expectation_columns[] = {"expected", "residual"};

/* Their names for the header, or else their values at a step. */
static void append_expectations(const struct printer *printer, const float *values, gboolean names)
{
    g_autoptr(json_t) expectations = model_expect(printer->workspace, values);
    for (size_t i = 0; i < json_array_size(expectations); i++) {
        const json_t *expectation = json_array_get(expectations, i);
        for (size_t j = 0; j < G_N_ELEMENTS(expectation_columns); j++) {
            const json_t *figure = json_object_get(expectation, expectation_columns[j]);
            g_string_append_c(printer->line, ',');
            if (names) {
                g_autofree char *name =
                    g_strjoin("_", json_string_value(json_object_get(expectation, "name")),
                              expectation_columns[j], NULL);
                csv_append_text(printer->line, name);
            } else if (json_is_number(figure)) {
                csv_append_float(printer->line, (float)json_number_value(figure));
            }
        }
    }
}

static void print_header(const struct printer *printer, const struct dataset *dataset)
{
    g_string_printf(printer->line, "asset,%s,rul,lower,upper,regime,status%s%s",
                    schema_clock_field(dataset->schema),
                    printer->horizon != NO_HORIZON ? ",failure_probability" : "",
                    printer->has_life_law ? ",basis" : "");
    append_expectations(printer, dataset->lives[0].values, TRUE);
    puts(printer->line->str);
}

static enum asset_status status_of(const struct model *model, const float *values,
                                   const struct prediction *prediction)
{
    gboolean faults = FALSE;
    for (size_t i = 0; i < model_schema(model)->rules.sensors; i++)
        faults |= isnan(values[i]) != 0;
    return asset_status_of_step(prediction, faults, model_gives_rul(model));
}

static void print_row(struct printer *printer, const struct life_origin *origin, size_t step,
                      const struct prediction *prediction)
{
    const struct schema *schema = model_schema(printer->model);
    const double unit = schema_units_per_step(schema);
    const float *values = origin->recorded->life.values + step * schema->rules.sensors;
    GString *line = g_string_truncate(printer->line, 0);
    char text[CLOCK_TEXT_SIZE];
    csv_append_text(line, origin->asset);
    g_string_append_c(line, ',');
    clock_to_text(schema->rules.clock, origin->recorded->at[step].clock, text);
    g_string_append(line, text);
    append_number(line, prediction->rul * unit, printer->decimals);
    append_number(line, prediction->lower * unit, printer->decimals);
    append_number(line, prediction->upper * unit, printer->decimals);
    g_string_append_len(line, text, snprintf(text, sizeof text, ",%u,", prediction->regime));
    g_string_append(line, asset_status_names[status_of(printer->model, values, prediction)]);
    if (printer->horizon != NO_HORIZON)
        append_number(
            line, model_failure_probability(printer->model, prediction, printer->horizon / unit),
            4);
    if (printer->has_life_law)
        g_string_append_printf(line, ",%s",
                               isnan(prediction->rul) ? "" : prediction_basis(prediction));
    append_expectations(printer, values, FALSE);
    puts(line->str);
    printer->rows++;
    printer->out_of_range += prediction->out_of_range;
}

static void print_predictions(struct printer *printer, const struct dataset *dataset)
{
    print_header(printer, dataset);
    g_autofree const struct life_origin **origins =
        g_new(const struct life_origin *, dataset->count);
    g_autofree struct life *lives = g_new(struct life, dataset->count);
    size_t count = 0;
    for (size_t i = 0; i < dataset->count; i++) {
        if (printer->last_only && !dataset_is_last_life(dataset, i))
            continue;
        origins[count] = &dataset->origins[i];
        lives[count++] = dataset->lives[i];
    }
    g_autofree struct prediction *all = score_predict(printer->model, lives, count);
    const struct prediction *predictions = all;
    for (size_t i = 0; i < count; predictions += lives[i++].steps)
        for (size_t step = printer->last_only ? lives[i].steps - 1 : 0; step < lives[i].steps;
             step++)
            print_row(printer, origins[i], step, &predictions[step]);
    if (printer->out_of_range)
        g_printerr(
            "predictions not to be trusted, from readings unlike the training data: %zu of %zu\n",
            printer->out_of_range, printer->rows);
}

static gboolean run(int argc, char **argv, GError **error)
{
    struct printer printer = {.horizon = NO_HORIZON};
    const GOptionEntry entries[] = {
        {"last", 0, 0, G_OPTION_ARG_NONE, &printer.last_only, "Only each asset's last step", NULL},
        {"horizon", 0, 0, G_OPTION_ARG_DOUBLE, &printer.horizon,
         "Add the probability of failing within N cycles or hours", "N"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(dataset_options_auto) reading = {0};
    g_autoptr(GOptionContext) options = command_options(&predict_command, entries);
    dataset_options_add(options, &reading, FALSE);
    if (!command_parse(&predict_command, options, &argc, &argv, 2, -1, error) ||
        (printer.horizon != NO_HORIZON &&
         !option_check_range("--horizon", printer.horizon, 0, 1e9, error)))
        return FALSE;
    g_autoptr(model_auto) model = model_load(argv[1], error);
    g_autoptr(dataset_auto) dataset =
        model ? dataset_load(argv + 2, &reading, model_schema(model), error) : NULL;
    if (!dataset)
        return FALSE;
    g_autoptr(GString) line = g_string_new(NULL);
    printer.model = model;
    printer.line = line;
    printer.decimals = decimals_for(schema_units_per_step(dataset->schema));
    g_autoptr(json_t) description = model_describe(model);
    printer.has_life_law = json_object_get(description, "life_law") != NULL;
    printer.workspace = model_workspace_new(model);
    print_predictions(&printer, dataset);
    model_workspace_free(printer.workspace);
    return TRUE;
}

const struct command predict_command = {
    .name = "predict",
    .arguments = "MODEL FILE...",
    .summary = "Print RUL with its 90% interval for each step of a file, as CSV",
    .example = "ruld predict engines.model test_FD002.txt --last\n"
               "ruld predict pumps.model readings.csv --events log.csv --horizon 30",
    .run = run,
};
