#include "daemon/error.h"
#include "daemon/formats/event_table.h"
#include "daemon/formats/table_layout.h"

static void strike_matches(GPtrArray *patterns, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (guint i = patterns->len; i-- > 0;)
        if (g_pattern_match_simple(patterns->pdata[i], lower))
            g_ptr_array_remove_index(patterns, i);
}

/* Any row may bring a new header or tag, so this reads on for as long as a pattern is left. */
static gboolean strike_names_of(struct table *table, GPtrArray *patterns, GError **error)
{
    const char *tag;
    json_t *target;
    json_object_foreach (table->map, tag, target)
        strike_matches(patterns, json_string_value(json_object_get(target, "sensor")));
    struct sheet *sheet = table->sheet;
    GError *cause = NULL;
    sheet->header_is_new = TRUE;
    do {
        for (size_t i = 0; sheet->header_is_new && i < sheet->width; i++) {
            strike_matches(patterns, sheet->columns[i].header);
            strike_matches(patterns, sheet->columns[i].name);
        }
        sheet->header_is_new = FALSE;
        if (sheet->row && table->roles.tag != NO_COLUMN)
            strike_matches(patterns, sheet_cell(sheet, table->roles.tag));
    } while (patterns->len && sheet_next(sheet, &cause));
    if (cause)
        g_propagate_error(error, cause);
    return !cause;
}

gboolean table_check_ignored(char *const paths[], const struct table_options *options,
                             const struct schema *schema, GError **error)
{
    g_auto(GStrv) items = table_option_items(options->ignore);
    g_autoptr(GPtrArray) patterns = g_ptr_array_new();
    for (char **item = items; *item; item++)
        if (**item && !event_table_may_ignore(options, *item))
            g_ptr_array_add(patterns, *item);
    for (; *paths && patterns->len; paths++) {
        g_autoptr(table_auto) table = table_open(*paths, options, schema, error);
        if (!table || !strike_names_of(table, patterns, error))
            return FALSE;
    }
    if (patterns->len == 0)
        return TRUE;
    g_autofree char *sensors = g_strjoinv(", ", schema->sensors);
    return fail(error, RULD_ERROR_INVALID,
                "--ignore \"%s\" matches no column, tag or sensor; those in use are %s",
                (const char *)patterns->pdata[0], sensors);
}
