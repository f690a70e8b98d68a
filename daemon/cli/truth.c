#include "daemon/cli/truth.h"

#include "daemon/cli/option_range.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/table.h"

#define LONGEST_RUL_STEPS 1e12

static gboolean fail_after(struct dataset *dataset, size_t index, size_t step, double steps_left,
                           GError **error)
{
    struct life *life = &dataset->lives[index];
    if (!(steps_left >= 0 && steps_left <= LONGEST_RUL_STEPS))
        return fail(error, RULD_ERROR_INVALID,
                    "the true RUL of asset \"%s\" is negative or out of range",
                    dataset->origins[index].asset);
    life->end = MAX(life->elapsed[step] + llround(steps_left), life->elapsed[life->steps - 1]);
    life->failed = true;
    return TRUE;
}

static gboolean add_truth(GHashTable *truths, const char *asset, double rul)
{
    return g_hash_table_insert(truths, g_strdup(asset), g_memdup2(&rul, sizeof rul));
}

/* Takes a text that is nothing but numbers, one to a line. */
static gboolean read_list(char *text, GHashTable *truths)
{
    g_auto(GStrv) lines = g_regex_split_simple("\\r\\n?|\\n", g_strstrip(text), G_REGEX_RAW, 0);
    for (size_t i = 0; lines[i]; i++) {
        const double rul = option_number(g_strstrip(lines[i]));
        if (isnan(rul)) {
            g_hash_table_remove_all(truths);
            return FALSE;
        }
        g_autofree char *asset = g_strdup_printf("%zu", i + 1);
        add_truth(truths, asset, rul);
    }
    return lines[0] != NULL;
}

static gboolean read_table(const char *path, const struct table_options *readings,
                           GHashTable *truths, GError **error)
{
    const struct table_options options = {
        .encoding = readings->encoding,
        .decimal = readings->decimal,
        .asset_column = readings->asset_column,
        .count_rows = TRUE,
    };
    g_autoptr(json_t) settings = json_pack("{ss s[s]}", "clock", "cycle", "sensors", "RUL");
    g_autoptr(schema_auto) schema = schema_from_json(settings, error);
    g_autoptr(table_auto) table = schema ? table_open(path, &options, schema, error) : NULL;
    if (!table)
        return FALSE;
    GError *cause = NULL;
    for (const struct table_row *row; (row = table_next(table, &cause));)
        if (isfinite(row->values[0]) && !add_truth(truths, row->asset, row->values[0]))
            return fail(error, RULD_ERROR_INVALID,
                        "%s, line %u: asset \"%s\" has a second RUL; give only the one after its "
                        "last reading",
                        path, row->line, row->asset);
    if (cause)
        g_propagate_error(error, cause);
    return !cause;
}

/* A life's first and last steps with a RUL. */
struct labelled {
    size_t first, last;
};

static gboolean find_labelled(const struct dataset *dataset, size_t index, struct labelled *found)
{
    const struct step_label *labels = dataset->origins[index].labels;
    gboolean any = FALSE;
    for (size_t step = 0; labels && step < dataset->lives[index].steps; step++) {
        if (isnan(labels[step].rul))
            continue;
        *found = (struct labelled){any ? found->first : step, step};
        any = TRUE;
    }
    return any;
}

gboolean truth_has_column(const struct dataset *dataset)
{
    struct labelled labelled;
    for (size_t i = 0; i < dataset->count; i++)
        if (find_labelled(dataset, i, &labelled))
            return TRUE;
    return FALSE;
}

/* How far the column falls in a step; the model's own unit if it is that, but for rounding. */
static double column_slope(const struct dataset *dataset)
{
    double fall = 0, steps = 0;
    for (size_t i = 0; i < dataset->count; i++) {
        struct labelled at;
        if (!find_labelled(dataset, i, &at))
            continue;
        fall += dataset->origins[i].labels[at.first].rul - dataset->origins[i].labels[at.last].rul;
        steps += (double)(dataset->lives[i].elapsed[at.last] - dataset->lives[i].elapsed[at.first]);
    }
    const double own = schema_units_per_step(dataset->schema);
    return fabs(fall / steps / own - 1) < 0.01 ? own : fall / steps;
}

/* A label may be off the line by a step and a half, and by 2% of its distance from the last. */
static gboolean check_even(const struct dataset *dataset, size_t index, size_t last, double slope,
                           GError **error)
{
    const struct life *life = &dataset->lives[index];
    const struct life_origin *origin = &dataset->origins[index];
    for (size_t step = 0; step < last; step++) {
        const double distance = (double)(life->elapsed[last] - life->elapsed[step]);
        const double stated = (origin->labels[step].rul - origin->labels[last].rul) / slope;
        if (isnan(stated) || fabs(stated - distance) <= 1.5 + 0.02 * distance)
            continue;
        char clock[CLOCK_TEXT_SIZE];
        clock_to_text(dataset->schema->rules.clock, origin->recorded->at[step].clock, clock);
        return fail(error, RULD_ERROR_INVALID,
                    "the RUL column does not fall evenly, as in asset \"%s\" from %s %s on: it may "
                    "be capped or rounded, or span a repair; use --truth, --events or --all-failed",
                    origin->asset, schema_clock_field(dataset->schema), clock);
    }
    return TRUE;
}

gboolean truth_from_column(struct dataset *dataset, double *units_per_step, GError **error)
{
    const double slope = column_slope(dataset);
    if (!(slope > 0 && isfinite(slope)))
        return fail(error, RULD_ERROR_INVALID,
                    "the RUL column does not fall from step to step, so its unit cannot be told; "
                    "use --truth");
    for (size_t i = 0; i < dataset->count; i++) {
        struct labelled at;
        if (find_labelled(dataset, i, &at) &&
            (!check_even(dataset, i, at.last, slope, error) ||
             !fail_after(dataset, i, at.last, dataset->origins[i].labels[at.last].rul / slope,
                         error)))
            return FALSE;
    }
    *units_per_step = slope;
    return TRUE;
}

gboolean truth_from_file(struct dataset *dataset, const char *path,
                         const struct table_options *options, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return FALSE;
    g_autoptr(GHashTable) truths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const gboolean listed =
        read_list(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), truths);
    if (!listed && !read_table(path, options, truths, error))
        return FALSE;
    const double slope = column_slope(dataset);
    const gboolean column_differs = slope > 0 && slope != schema_units_per_step(dataset->schema);
    guint assets = 0;
    for (size_t i = 0; i < dataset->count; i++) {
        if (!dataset_is_last_life(dataset, i))
            continue;
        assets++;
        const double *rul = g_hash_table_lookup(truths, dataset->origins[i].asset);
        if (!rul)
            return fail(error, RULD_ERROR_INVALID, "%s has no RUL for asset \"%s\"%s", path,
                        dataset->origins[i].asset,
                        listed ? "; its line n is of the asset named n, so for other names use CSV "
                                 "with the columns asset and rul"
                               : "");
        const struct step_label *labels = dataset->origins[i].labels;
        if (column_differs && labels && *rul > 0 &&
            labels[dataset->lives[i].steps - 1].rul == (float)*rul)
            return fail(error, RULD_ERROR_INVALID,
                        "%s repeats the readings' RUL column, which is not in %s; leave out "
                        "--truth to score in that column's unit",
                        path, schema_unit(dataset->schema));
        if (!fail_after(dataset, i, dataset->lives[i].steps - 1,
                        *rul / schema_units_per_step(dataset->schema), error))
            return FALSE;
    }
    /* Any longer list would fit assets named from 1, the wrong one too. */
    if (listed && assets != g_hash_table_size(truths))
        return fail(error, RULD_ERROR_INVALID,
                    "%s lists %u RULs, but the readings are of %u assets; is it the right file?",
                    path, g_hash_table_size(truths), assets);
    return TRUE;
}
