#include "daemon/cli/evaluation_text.h"

#include <math.h>

#define LABEL_WIDTH 46
#define FIGURE_WIDTH 11

enum form {
    AMOUNT, /* in the unit of RUL */
    SHARE,
    COUNT,
};

struct page {
    GString *text;
    int decimals; /* of an amount */
};

/* The same part of the model's figures and of the baseline's, which may be NULL. */
struct pair {
    const json_t *model, *baseline;
};

static struct pair member(struct pair pair, const char *key)
{
    return (struct pair){json_object_get(pair.model, key), json_object_get(pair.baseline, key)};
}

static struct pair element(struct pair pair, size_t index)
{
    return (struct pair){json_array_get(pair.model, index), json_array_get(pair.baseline, index)};
}

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void append_figure(const struct page *page, const json_t *figure, enum form form)
{
    const double value = json_number_value(figure);
    if (!json_is_number(figure))
        g_string_append_printf(page->text, "%*s", FIGURE_WIDTH, "-");
    else if (fabs(value) >= 1e7)
        g_string_append_printf(page->text, "%*.2e", FIGURE_WIDTH, value);
    else if (form == SHARE)
        g_string_append_printf(page->text, "%*.1f%%", FIGURE_WIDTH - 1, 100 * value);
    else
        g_string_append_printf(page->text, "%*.*f", FIGURE_WIDTH,
                               form == COUNT ? 0 : page->decimals, value);
}

G_GNUC_PRINTF(4, 5)
static void append_row(const struct page *page, struct pair figures, enum form form,
                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *label = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_string_append_printf(page->text, "  %-*s", LABEL_WIDTH - 2, label);
    append_figure(page, figures.model, form);
    append_figure(page, figures.baseline, form);
    g_string_append_c(page->text, '\n');
}

static void append_opening(const struct page *page, const json_t *report)
{
    GString *text = page->text;
    const char *unit = json_string_value(json_object_get(report, "unit"));
    g_string_append_printf(text, "%.0f lives, %.0f of them to a known failure; %.0f rows. ",
                           number(report, "lives"), number(report, "failed_lives"),
                           number(report, "rows"));
    if (unit)
        g_string_append_printf(text, "RUL is in %s", unit);
    else
        g_string_append_printf(text, "RUL is in the unit of the RUL column, %g to a step",
                               number(report, "units_per_step"));
    if (number(report, "cap"))
        g_string_append_printf(text, ", capped at %g", number(report, "cap"));
    g_string_append(text, ".\n");
    if (number(report, "rows_out_of_range"))
        g_string_append_printf(text, "Rows unlike the training data: %.0f.\n",
                               number(report, "rows_out_of_range"));
    if (number(report, "rows_without_rul"))
        g_string_append_printf(text, "Rows left out because the model gives no RUL: %.0f.\n",
                               number(report, "rows_without_rul"));
}

static void append_errors(const struct page *page, struct pair all)
{
    g_string_append_printf(page->text, "\n%-*s%*s%*s\n", LABEL_WIDTH, "Error", FIGURE_WIDTH,
                           "model", FIGURE_WIDTH, "age only");
    append_row(page, member(member(all, "last"), "rmse"), AMOUNT, "RMSE, last row");
    append_row(page, member(member(all, "all"), "rmse"), AMOUNT, "RMSE, all rows");
    append_row(page, member(member(all, "last_uncapped"), "rmse"), AMOUNT,
               "RMSE, last row, truth uncapped");
    append_row(page, member(member(all, "all_uncapped"), "rmse"), AMOUNT,
               "RMSE, all rows, truth uncapped");
    append_row(page, member(member(all, "last"), "mae"), AMOUNT, "MAE, last row");
    append_row(page, member(member(all, "all"), "mae"), AMOUNT, "MAE, all rows");
    append_row(page, member(member(all, "all"), "bias"), AMOUNT,
               "Bias, all rows (above 0 is optimistic)");
    append_row(page, member(all, "nasa_score"), COUNT, "NASA score, last row");
}

static void append_by_band(const struct page *page, struct pair all, const char *key,
                           enum form form)
{
    const struct pair bands = member(all, "bands");
    append_row(page, member(member(all, "interval"), key), form, "All rows below the cap");
    for (size_t i = 0; i < json_array_size(bands.model); i++) {
        const struct pair band = element(bands, i);
        append_row(page, member(band, key), form, "True RUL %g to %g (%.0f rows)",
                   number(band.model, "from"), number(band.model, "to"),
                   number(band.model, "rows"));
    }
}

static void append_intervals(const struct page *page, struct pair all)
{
    g_string_append(page->text, "\nCoverage of the 90% interval\n");
    append_by_band(page, all, "coverage", SHARE);
    const struct pair declined = member(member(all, "interval"), "declined");
    if (json_number_value(declined.model))
        append_row(page, declined, COUNT, "Rows without an interval");
    g_string_append(page->text, "\nIts mean width\n");
    append_by_band(page, all, "width", AMOUNT);
}

static void append_convergence(const struct page *page, struct pair all)
{
    const struct pair horizon = member(all, "prognostic_horizon"),
                      lambdas = member(all, "alpha_lambda");
    g_string_append(page->text, "\nOn the way to failure\n");
    append_row(page, member(horizon, "mean"), AMOUNT, "Prognostic horizon (within %g%% of life)",
               100 * number(horizon.model, "alpha"));
    for (size_t i = 0; i < json_array_size(lambdas.model); i++) {
        const struct pair at = element(lambdas, i);
        append_row(page, member(at, "within"), SHARE, "Within %g%% at lambda %.2f (%.0f lives)",
                   100 * number(at.model, "alpha"), number(at.model, "lambda"),
                   number(at.model, "lives"));
    }
    for (size_t i = 0; i < json_array_size(lambdas.model); i++) {
        const struct pair at = element(lambdas, i);
        append_row(page, member(at, "relative_accuracy"), SHARE, "Relative accuracy at lambda %.2f",
                   number(at.model, "lambda"));
    }
}

static void append_warnings(const struct page *page, struct pair warnings)
{
    g_string_append_printf(page->text, "\nWarning when RUL is predicted at %g or less\n",
                           number(warnings.model, "threshold"));
    append_row(page, member(warnings, "caught"), COUNT, "Failures caught");
    append_row(page, member(warnings, "missed"), COUNT, "Failures missed");
    append_row(page, member(warnings, "false_alarms"), COUNT, "False alarms");
    append_row(page, member(warnings, "undecided"), COUNT, "Lives that stop too early to tell");
    append_row(page, member(warnings, "mean_time"), AMOUNT, "Mean warning time");
    append_row(page, member(warnings, "shortest_time"), AMOUNT, "Shortest warning time");
    append_row(page, member(warnings, "life_lost"), SHARE, "Life thrown away by acting at once");
}

static void append_counts(GString *text, const json_t *counts)
{
    for (size_t i = 0; i < json_array_size(counts); i++)
        g_string_append_printf(text, " %8.0f", json_number_value(json_array_get(counts, i)));
    g_string_append_c(text, '\n');
}

static void append_regimes(GString *text, const json_t *regimes)
{
    g_string_append_printf(text, "\nRegimes: %.0f used of %.0f", number(regimes, "used"),
                           number(regimes, "count"));
    const json_t *conditions = json_object_get(regimes, "conditions"),
                 *table = json_object_get(regimes, "table");
    if (json_array_size(conditions) == 0) {
        g_string_append(text, "\n  Rows in each");
        append_counts(text, json_object_get(regimes, "rows"));
        return;
    }
    g_string_append_printf(text, "; NMI with the true conditions %.3f\n  Rows by condition",
                           number(regimes, "nmi"));
    append_counts(text, conditions);
    for (size_t i = 0; i < json_array_size(table); i++) {
        g_string_append_printf(text, "  Regime %-10zu", i);
        append_counts(text, json_array_get(table, i));
    }
}

static void append_verdict(const struct page *page, const char *verdict, struct pair rmse)
{
    if (!verdict) {
        g_string_append(
            page->text,
            "\nThere is no age-only baseline: the model was made without any failure.\n");
        return;
    }
    const char *finding = "The model does NOT beat the age-only baseline";
    if (g_str_equal(verdict, "better"))
        finding = "The model beats the age-only baseline";
    else if (g_str_equal(verdict, "unclear"))
        finding = "The model does not clearly beat the age-only baseline, as its lead may be luck";
    g_string_append_printf(page->text, "\n%s: RMSE %.*f against %.*f over all rows.\n", finding,
                           page->decimals, json_number_value(rmse.model), page->decimals,
                           json_number_value(rmse.baseline));
}

GString *evaluation_text(const json_t *report)
{
    const struct pair all = {json_object_get(report, "model"), json_object_get(report, "baseline")};
    const double range = number(member(all, "interval").model, "to");
    const struct page page = {g_string_new(NULL), (int)fmax(3 - floor(log10(range)), 2)};
    append_opening(&page, report);
    append_errors(&page, all);
    append_intervals(&page, all);
    append_convergence(&page, all);
    append_warnings(&page, member(all, "warnings"));
    append_regimes(page.text, json_object_get(report, "regimes"));
    append_verdict(&page, json_string_value(json_object_get(report, "verdict")),
                   member(member(all, "all"), "rmse"));
    if (number(report, "lives_trained_on"))
        g_string_append_printf(
            page.text, "These figures flatter it: it was trained on %.0f of these %.0f lives.\n",
            number(report, "lives_trained_on"), number(report, "lives"));
    return page.text;
}
