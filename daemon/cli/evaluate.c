/* ruld evaluate: scores a model on lives whose ends are known, beside the age-only baseline. */
#include <stdio.h>

#include "core/rul/course.h"
#include "daemon/cli/command.h"
#include "daemon/cli/evaluation_text.h"
#include "daemon/cli/option_range.h"
#include "daemon/cli/truth.h"
#include "daemon/model/score.h"

#define MOST_CONDITIONS 100
#define NO_THRESHOLD (-G_MAXDOUBLE)

extern const struct command evaluate_command;

struct evaluation {
    const struct model *model;
    struct dataset *dataset;
    double units_per_step; /* of the truth, in which every figure is */
    double threshold;
};

static gboolean find_truth(struct evaluation *evaluation, char *const paths[],
                           const char *truth_path, const struct dataset_options *options,
                           GError **error)
{
    struct dataset *dataset = evaluation->dataset;
    evaluation->units_per_step = schema_units_per_step(dataset->schema);
    if (truth_path && options->all_failed)
        return fail(error, RULD_ERROR_INVALID, "give --truth or --all-failed, not both");
    if (truth_path)
        return truth_from_file(dataset, truth_path, &options->table, error);
    for (size_t i = 0; i < dataset->count; i++)
        if (dataset->lives[i].failed)
            return TRUE;
    if (truth_has_column(dataset))
        return truth_from_column(dataset, &evaluation->units_per_step, error);
    if (table_options_name_events(&options->table))
        return fail(error, RULD_ERROR_INVALID,
                    "none of these lives ends in a failure, so no RUL is known; add --truth FILE");
    if (dataset_fail_cmapss_engines(dataset, paths))
        return TRUE;
    return fail(error, RULD_ERROR_INVALID,
                "the true RUL is not known: give --truth FILE, --events FILE, --all-failed or a "
                "column named RUL");
}

static int compare_conditions(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

/* The true operating conditions that occur, in order. */
struct conditions {
    size_t count;
    int labels[MOST_CONDITIONS];
};

static int condition_at(const struct dataset *dataset, size_t life, size_t step)
{
    return dataset->origins[life].labels ? dataset->origins[life].labels[step].condition : -1;
}

static const int *find_condition(const struct conditions *conditions, int label)
{
    return bsearch(&label, conditions->labels, conditions->count, sizeof label, compare_conditions);
}

static gboolean list_conditions(const struct dataset *dataset, struct conditions *conditions,
                                GError **error)
{
    for (size_t i = 0; i < dataset->count; i++) {
        for (size_t step = 0; step < dataset->lives[i].steps; step++) {
            const int label = condition_at(dataset, i, step);
            if (label < 0 || find_condition(conditions, label))
                continue;
            if (conditions->count == MOST_CONDITIONS)
                return fail(
                    error, RULD_ERROR_TOO_LARGE,
                    "the readings name more than %d operating conditions; check --condition-column",
                    MOST_CONDITIONS);
            conditions->labels[conditions->count++] = label;
            qsort(conditions->labels, conditions->count, sizeof label, compare_conditions);
        }
    }
    return TRUE;
}

static json_t *counts_to_json(const size_t *counts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer((json_int_t)counts[i]));
    return array;
}

static json_t *describe_regimes(const struct evaluation *evaluation,
                                const struct prediction *prediction,
                                const struct conditions *conditions)
{
    const struct dataset *dataset = evaluation->dataset;
    const size_t regimes = model_regimes(evaluation->model);
    g_autofree size_t *rows = g_new0(size_t, regimes);
    g_autofree size_t *table = g_new0(size_t, regimes * MAX(conditions->count, 1));
    json_int_t used = 0;
    for (size_t i = 0; i < dataset->count; i++) {
        for (size_t step = 0; step < dataset->lives[i].steps; step++, prediction++) {
            used += rows[prediction->regime]++ == 0;
            const int *label = find_condition(conditions, condition_at(dataset, i, step));
            if (label)
                table[prediction->regime * conditions->count +
                      (size_t)(label - conditions->labels)]++;
        }
    }
    json_t *labels = json_array(), *by_condition = json_array();
    for (size_t i = 0; i < conditions->count; i++)
        json_array_append_new(labels, json_integer(conditions->labels[i]));
    for (size_t i = 0; i < regimes; i++)
        json_array_append_new(by_condition,
                              counts_to_json(table + i * conditions->count, conditions->count));
    return json_pack(
        "{sI sI so so so so}", "count", (json_int_t)regimes, "used", used, "rows",
        counts_to_json(rows, regimes), "nmi",
        json_measure(conditions->count ? metrics_nmi(table, regimes, conditions->count) : NAN),
        "conditions", labels, "table", by_condition);
}

static void add_baseline(json_t *report, const struct baseline *baseline, const struct trial *trial,
                         const struct prediction *predictions, const struct score *score)
{
    static const char *const verdicts[] = {[CONTEST_NOT_BETTER] = "not_better",
                                           [CONTEST_UNCLEAR] = "unclear",
                                           [CONTEST_BETTER] = "better"};
    if (!baseline) {
        json_object_set_new(report, "baseline", json_null());
        json_object_set_new(report, "verdict", json_null());
        return;
    }
    g_auto(score_auto) by_age = score_baseline(trial, predictions, baseline);
    json_t *figures = score_metrics_to_json(&by_age.metrics);
    json_object_set_new(figures, "shape", json_measure(baseline->shape));
    json_object_set_new(figures, "scale", json_measure(baseline->scale * trial->rules.step));
    json_object_set_new(report, "baseline", figures);
    json_object_set_new(report, "verdict",
                        json_string(verdicts[score_contest(trial, score, &by_age)]));
}

static json_t *describe_data(const struct evaluation *evaluation,
                             const struct prediction *prediction)
{
    const struct dataset *dataset = evaluation->dataset;
    json_int_t failed = 0, trained_on = 0, rows = 0, out_of_range = 0, unanswered = 0;
    for (size_t i = 0; i < dataset->count; i++) {
        failed += dataset->lives[i].failed;
        trained_on += model_trained_on(evaluation->model, &dataset->lives[i]);
        for (size_t step = 0; step < dataset->lives[i].steps; step++, prediction++, rows++) {
            out_of_range += prediction->out_of_range;
            unanswered += isnan(prediction->rul) != 0;
        }
    }
    const gboolean own_unit = evaluation->units_per_step == schema_units_per_step(dataset->schema);
    return json_pack(
        "{ss? so so sI sI sI sI sI sI}", "unit", own_unit ? schema_unit(dataset->schema) : NULL,
        "units_per_step", json_measure(evaluation->units_per_step), "cap",
        json_measure(model_cap(evaluation->model) * evaluation->units_per_step), "lives",
        (json_int_t)dataset->count, "failed_lives", failed, "lives_trained_on", trained_on, "rows",
        rows, "rows_out_of_range", out_of_range, "rows_without_rul", unanswered);
}

static json_t *evaluate(const struct evaluation *evaluation, GError **error)
{
    const struct dataset *dataset = evaluation->dataset;
    struct conditions conditions = {0};
    if (!list_conditions(dataset, &conditions, error))
        return NULL;
    g_autofree struct prediction *predictions =
        score_predict(evaluation->model, dataset->lives, dataset->count);
    struct trial trial = score_trial(dataset->lives, dataset->count, model_cap(evaluation->model),
                                     evaluation->units_per_step);
    if (evaluation->threshold != NO_THRESHOLD)
        trial.rules.threshold = evaluation->threshold;
    g_auto(score_auto) score = score_predictions(&trial, predictions);
    if (score.metrics.all.squared.count == 0)
        return fail_null(error, RULD_ERROR_INVALID,
                         "the model gives no RUL for any step of a life that failed");
    if (!course_nears_failure(dataset->lives, dataset->count, model_cap(evaluation->model)))
        g_printerr("no reading is within the cap before a failure, so the capped errors say "
                   "little; check the truth's dates and units\n");

    json_t *report = describe_data(evaluation, predictions);
    json_object_set_new(report, "model", score_metrics_to_json(&score.metrics));
    add_baseline(report, model_baseline(evaluation->model), &trial, predictions, &score);
    json_object_set_new(report, "regimes", describe_regimes(evaluation, predictions, &conditions));
    return report;
}

static gboolean run(int argc, char **argv, GError **error)
{
    struct evaluation evaluation = {.threshold = NO_THRESHOLD};
    g_autofree char *truth_path = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        {"truth", 0, 0, G_OPTION_ARG_FILENAME, &truth_path,
         "The RUL after each asset's last reading: CSV with asset and rul, or NASA's RUL file",
         "FILE"},
        {"threshold", 0, 0, G_OPTION_ARG_DOUBLE, &evaluation.threshold,
         "Count a predicted RUL of N or less as a warning (about a fifth of the cap)", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON in place of the table", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(dataset_options_auto) reading = {0};
    g_autoptr(GOptionContext) options = command_options(&evaluate_command, entries);
    dataset_options_add(options, &reading, FALSE);
    if (!command_parse(&evaluate_command, options, &argc, &argv, 2, -1, error) ||
        (evaluation.threshold != NO_THRESHOLD &&
         !option_check_range("--threshold", evaluation.threshold, 0, 1e9, error)))
        return FALSE;
    g_autoptr(model_auto) model = model_load(argv[1], error);
    g_autoptr(dataset_auto) dataset =
        model ? dataset_load(argv + 2, &reading, model_schema(model), error) : NULL;
    evaluation.model = model;
    evaluation.dataset = dataset;
    if (!dataset || !find_truth(&evaluation, argv + 2, truth_path, &reading, error))
        return FALSE;
    g_autoptr(json_t) report = evaluate(&evaluation, error);
    if (!report)
        return FALSE;
    g_autoptr(GString) text =
        as_json ? g_string_append_c(json_write(report), '\n') : evaluation_text(report);
    fputs(text->str, stdout);
    return TRUE;
}

const struct command evaluate_command = {
    .name = "evaluate",
    .arguments = "MODEL FILE...",
    .summary = "Score a model on lives whose ends are known, beside a baseline that knows only age",
    .example = "ruld evaluate engines.model test_FD002.txt --truth RUL_FD002.txt\n"
               "ruld evaluate pumps.model readings.csv --events log.csv --json",
    .run = run,
};
