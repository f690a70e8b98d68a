#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/hme/comparison.h"
#include "daemon/cli/command.h"
#include "daemon/cli/hme_rows.h"
#include "daemon/error.h"
#include "daemon/hme/fitted.h"
#include "daemon/hme/formula.h"

#define MOST_RUNS 100
#define TEST_SHARE 0.2

extern const struct command hme_evaluate_command;

static const char *const contender_names[CONTENDERS] = {"HME", "ME", "RBF", "MLP"};

struct experiment {
    const struct spec *spec;
    struct hme_samples samples;
    size_t *order; /* [complete] rows of the samples, those for training first */
    size_t complete, training;
    gboolean reshuffle; /* each run draws its own split */
    size_t runs;
    struct hme_scores scores[2][MOST_RUNS]; /* on the training rows, then on the test rows */
};

/* Rows from `first_test` on, and those for which `where` holds, are for testing. */
static gboolean divide(struct experiment *experiment, const float *variables, size_t first_test,
                       const char *where, GError **error)
{
    const struct spec *spec = experiment->spec;
    struct formula_scope scope = {.count = spec->variables};
    memcpy(scope.names, spec->names, spec->variables * sizeof(char *));
    g_autoptr(formula_auto) condition = where ? formula_new(where, &scope, error) : NULL;
    if (where && !condition) {
        g_prefix_error(error, "--test-where: ");
        return FALSE;
    }
    for (int testing = 0; testing < 2; testing++) {
        experiment->training = experiment->complete;
        for (size_t row = 0; row < experiment->samples.count; row++) {
            for (size_t i = 0; i < spec->variables; i++)
                scope.values[i] = variables[row * spec->variables + i];
            const gboolean chosen = row >= first_test || (where && formula_value(condition) != 0);
            if (chosen == testing && hme_sample_is_complete(&experiment->samples, row))
                experiment->order[experiment->complete++] = row;
        }
    }
    if (experiment->reshuffle)
        experiment->training = (size_t)round((1 - TEST_SHARE) * (double)experiment->complete);
    if (experiment->training == experiment->complete)
        return fail(error, RULD_ERROR_INVALID,
                    "no row with every input and the target is left for testing");
    return TRUE;
}

static gboolean run_once(struct experiment *experiment, size_t run, uint64_t seed, GError **error)
{
    const size_t width = hme_sample_width(&experiment->samples);
    g_autofree size_t *drawn = g_new(size_t, experiment->complete);
    random_order(&(struct random){~seed}, drawn, experiment->complete);
    g_autofree float *rows = g_new(float, experiment->complete *width);
    for (size_t n = 0; n < experiment->complete; n++) {
        const size_t row = experiment->order[experiment->reshuffle ? drawn[n] : n];
        memcpy(rows + n * width, hme_sample(&experiment->samples, row), width * sizeof(float));
    }
    struct hme_samples training = experiment->samples, testing = experiment->samples;
    training.count = experiment->training;
    training.rows = rows;
    testing.count = experiment->complete - experiment->training;
    testing.rows = rows + training.count * width;
    return fitted_check(hme_compare(&experiment->spec->shape, &training, &testing, seed,
                                    &experiment->scores[0][run], &experiment->scores[1][run]),
                        NULL, error);
}

struct summary {
    struct hme_score mean;
    double deviation; /* of the error between runs; NaN for one run */
    double declined;
};

static struct summary summarise(const struct experiment *experiment, int testing,
                                enum hme_contender which)
{
    const struct hme_scores *scores = experiment->scores[testing];
    const double runs = (double)experiment->runs;
    struct summary summary = {0};
    for (size_t run = 0; run < experiment->runs; run++) {
        summary.mean.error += scores[run].of[which].error / runs;
        summary.mean.unclamped_error += scores[run].of[which].unclamped_error / runs;
        summary.mean.violations += scores[run].of[which].violations / runs;
        summary.declined += (double)scores[run].declined / runs;
    }
    for (size_t run = 0; run < experiment->runs; run++)
        summary.deviation += pow(scores[run].of[which].error - summary.mean.error, 2);
    summary.deviation = runs > 1 ? sqrt(summary.deviation / (runs - 1)) : NAN;
    return summary;
}

static json_t *summary_to_json(struct summary summary)
{
    return json_pack("{so so so so}", "mae", json_measure(summary.mean.error), "deviation",
                     json_measure(summary.deviation), "unclamped_mae",
                     json_measure(summary.mean.unclamped_error), "violations",
                     json_measure(summary.mean.violations));
}

static void print_json(const struct experiment *experiment)
{
    json_t *models = json_object();
    for (enum hme_contender which = 0; which < CONTENDERS; which++)
        json_object_set_new(models, contender_names[which],
                            json_pack("{so so}", "training",
                                      summary_to_json(summarise(experiment, 0, which)), "testing",
                                      summary_to_json(summarise(experiment, 1, which))));
    g_autoptr(json_t) result = json_pack(
        "{sI sI sI sI so so}", "runs", (json_int_t)experiment->runs, "training_rows",
        (json_int_t)experiment->training, "test_rows",
        (json_int_t)(experiment->complete - experiment->training), "incomplete_rows",
        (json_int_t)(experiment->samples.count - experiment->complete), "declined_test_rows",
        json_measure(summarise(experiment, 1, CONTENDER_HME).declined), "models", models);
    g_autoptr(GString) text = json_write(result);
    puts(text->str);
}

static void print_table(const struct experiment *experiment)
{
    printf("Mean absolute error of %s: %zu training rows, %zu test rows, %zu run%s.\n",
           experiment->spec->name, experiment->training,
           experiment->complete - experiment->training, experiment->runs,
           experiment->runs > 1 ? "s" : "");
    if (experiment->complete < experiment->samples.count)
        printf("Left out %zu rows that lack an input or the target.\n",
               experiment->samples.count - experiment->complete);
    const double declined = summarise(experiment, 1, CONTENDER_HME).declined;
    if (declined > 0)
        printf("Left out %.0f test rows for which no expert is valid.\n", declined);
    printf("\nmodel   training    testing  deviation  unclamped  beyond limits\n");
    for (enum hme_contender which = 0; which < CONTENDERS; which++) {
        const struct summary test = summarise(experiment, 1, which);
        g_autofree char *deviation = g_strdup_printf("%.2g", test.deviation);
        printf("%-5s %10.4g %10.4g %10s %10.4g %14.0f\n", contender_names[which],
               summarise(experiment, 0, which).mean.error, test.mean.error,
               isnan(test.deviation) ? "-" : deviation, test.mean.unclamped_error,
               test.mean.violations);
    }
}

static gboolean run(int argc, char **argv, GError **error)
{
    g_auto(GStrv) test_paths = NULL;
    g_autofree char *where = NULL;
    int runs = 1;
    gint64 seed = 1;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"test", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &test_paths,
         "Test on this file, not on a random fifth of the rows; repeatable", "FILE"},
        {"test-where", 0, 0, G_OPTION_ARG_STRING, &where,
         "Test on the rows for which this holds, and train on the others", "FORMULA"},
        {"runs", 0, 0, G_OPTION_ARG_INT, &runs, "Average this many runs (1)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_INT64, &seed, "The first run's random seed (1)", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {0},
    };
    g_auto(table_options_auto) table = {0};
    g_autoptr(GOptionContext) options = command_options(&hme_evaluate_command, entries);
    table_options_add(options, &table, TABLE_OPTIONS_TEXT);
    if (!command_parse(&hme_evaluate_command, options, &argc, &argv, 2, -1, error))
        return FALSE;
    if (runs < 1 || runs > MOST_RUNS)
        return fail(error, RULD_ERROR_INVALID, "--runs must be from 1 to %d", MOST_RUNS);
    g_autoptr(spec_auto) spec = spec_from_file(argv[1], error);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(float));
    if (!spec || !hme_rows_read(spec, argv + 2, &table, values, error))
        return FALSE;
    const size_t first_test = values->len / spec->variables;
    if (test_paths && !hme_rows_read(spec, test_paths, &table, values, error))
        return FALSE;

    const float *variables = (float *)values->data;
    struct experiment experiment = {
        .spec = spec,
        .samples = fitted_samples(spec, variables, values->len / spec->variables),
        .reshuffle = !test_paths && !where,
        .runs = (size_t)runs,
    };
    experiment.order = g_new(size_t, experiment.samples.count);
    gboolean done = divide(&experiment, variables, first_test, where, error);
    for (size_t i = 0; done && i < experiment.runs; i++)
        done = run_once(&experiment, i, (uint64_t)seed + i, error);
    if (done)
        (json ? print_json : print_table)(&experiment);
    g_free(experiment.order);
    g_free(experiment.samples.rows);
    return done;
}

const struct command hme_evaluate_command = {
    .name = "hme evaluate",
    .arguments = "SPEC FILE...",
    .summary = "Compare a spec's mixture with an ME, an RBF network and an MLP on held-out rows",
    .example = "ruld hme evaluate spec.json trips/*.csv --runs 10\n"
               "ruld hme evaluate spec.json trips/*.csv --test-where 'speed > 80'",
    .run = run,
};
