#include "daemon/formats/sheet_columns.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/error.h"

#define HEADERS_SHOWN 12

struct condition {
    int column;
    const char *value;
};

static const char *find_key(const struct column *column, const char *usual)
{
    const size_t length = strlen(column->key);
    for (const char *at = usual; length && (at = strstr(at, column->key)); at += length)
        if (at[-1] == ' ' && at[length] == ' ')
            return at;
    return NULL;
}

gboolean column_is_usual(const struct column *column, const char *usual)
{
    return find_key(column, usual) != NULL;
}

gboolean column_is_named(const struct column *column, const char *name)
{
    return name && (g_ascii_strcasecmp(column->header, name) == 0 ||
                    g_ascii_strcasecmp(column->name, name) == 0);
}

int sheet_find(const struct sheet *sheet, const char *name)
{
    for (size_t i = 0; i < sheet->width; i++)
        if (g_ascii_strcasecmp(sheet->columns[i].header, name) == 0)
            return (int)i;
    for (size_t i = 0; i < sheet->width; i++)
        if (column_is_named(&sheet->columns[i], name))
            return (int)i;
    guint64 number;
    return g_ascii_string_to_unsigned(name, 10, 1, sheet->width, &number, NULL) ? (int)number - 1
                                                                                : NO_COLUMN;
}

gboolean sheet_fail_lacking(const struct sheet *sheet, const char *problem, const char *remedy,
                            GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(sheet->width, HEADERS_SHOWN); i++)
        g_string_append_printf(list, "%s\"%.60s\"", i ? ", " : "", sheet->columns[i].header);
    return fail(error, RULD_ERROR_INVALID, "%s (the header, on line %u, has %s%s)%s%s", problem,
                sheet->header_line, list->str, sheet->width > HEADERS_SHOWN ? " and more" : "",
                *remedy ? "; " : "", remedy);
}

static gboolean fail_unknown(const struct sheet *sheet, const char *name, GError **error)
{
    g_autofree char *problem = g_strdup_printf("there is no column \"%.60s\"", name);
    return sheet_fail_lacking(sheet, problem, "", error);
}

gboolean sheet_find_role(const struct sheet *sheet, const char *stated, const char *usual,
                         const struct schema *schema, int *column, GError **error)
{
    *column = stated ? sheet_find(sheet, stated) : NO_COLUMN;
    if (stated)
        return *column != NO_COLUMN || fail_unknown(sheet, stated, error);
    const char *best = NULL;
    gboolean twice = FALSE;
    for (size_t i = 0; i < sheet->width; i++) {
        const struct column *candidate = &sheet->columns[i];
        const char *place = find_key(candidate, usual);
        if (!place || (best && place > best) ||
            (schema && (schema_find_sensor(schema, candidate->name) >= 0 ||
                        schema_find_sensor(schema, candidate->header) >= 0)))
            continue;
        twice = place == best;
        best = place;
        *column = (int)i;
    }
    return !twice || fail(error, RULD_ERROR_INVALID,
                          "several columns are named \"%.60s\"; keep one, or choose it by number",
                          sheet->columns[*column].name);
}

/* Fails if several columns hold dates. */
static gboolean find_time_by_content(const struct sheet *sheet, int *time, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    size_t count = 0;
    for (size_t i = 0; i < sheet->width; i++) {
        if (sheet->columns[i].holds_dates && count++ < HEADERS_SHOWN) {
            g_string_append_printf(list, "%s%zu \"%.60s\"", list->len ? ", " : "", i + 1,
                                   sheet->columns[i].header);
            *time = (int)i;
        }
    }
    return count <= 1 ||
           fail(error, RULD_ERROR_INVALID,
                "there are several time columns (%s); give the name or number of the one "
                "that counts with --time-column NAME. If each tag has its own, export them against "
                "one",
                list->str);
}

/* Keeps the parts that belong together: a whole date, and an hour with what follows it. */
static void find_parts(struct sheet *sheet, const struct schema *schema)
{
    static const char *const usual[TIME_PARTS] = {" year yr yyyy jahr ", " month mon mo monat ",
                                                  " day dy dd tag ",     " hour hr hh stunde ",
                                                  " minute min ",        " second sec sekunde "};
    int *parts = sheet->parts;
    for (size_t i = 0; i < TIME_PARTS; i++)
        if (!sheet_find_role(sheet, NULL, usual[i], schema, &parts[i], NULL) ||
            (i > PART_HOUR && (parts[i - 1] == NO_COLUMN || abs(parts[i] - parts[i - 1]) != 1)))
            parts[i] = NO_COLUMN;
    if (parts[PART_YEAR] == NO_COLUMN || parts[PART_MONTH] == NO_COLUMN ||
        parts[PART_DAY] == NO_COLUMN)
        parts[PART_YEAR] = parts[PART_MONTH] = parts[PART_DAY] = NO_COLUMN;
    /* Beside a date alone, HR is as likely a humidity. */
    if (parts[PART_YEAR] == NO_COLUMN && parts[PART_HOUR] != NO_COLUMN &&
        column_is_usual(&sheet->columns[parts[PART_HOUR]], " hr hh "))
        parts[PART_HOUR] = parts[PART_MINUTE] = parts[PART_SECOND] = NO_COLUMN;
}

static gboolean find_time_columns(const struct sheet *sheet, const char *stated_time,
                                  const char *stated_date, const struct schema *schema, int *time,
                                  int *date, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!sheet_find_role(sheet, stated_time, USUAL_TIME, schema, time, &cause) ||
        ((stated_date || *time == NO_COLUMN || sheet->columns[*time].holds_times_of_day) &&
         !sheet_find_role(sheet, stated_date, USUAL_DATE, schema, date, &cause))) {
        if (stated_time || stated_date || find_time_by_content(sheet, time, error))
            g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    if (*date == NO_COLUMN)
        *date = sheet->parts[PART_YEAR];
    if (*time != NO_COLUMN) {
        if (!sheet->columns[*time].holds_times_of_day && !stated_date)
            *date = NO_COLUMN;
        return TRUE;
    }
    *time = *date;
    *date = NO_COLUMN;
    if (*time == NO_COLUMN && !find_time_by_content(sheet, time, error))
        return FALSE;
    for (size_t i = 0; i < sheet->width && *time != NO_COLUMN; i++)
        if (sheet->columns[i].holds_times_of_day &&
            !(*time == sheet->parts[PART_YEAR] && (int)i == sheet->parts[PART_HOUR]))
            return fail(error, RULD_ERROR_INVALID,
                        "if the column \"%.60s\" is the time of day, name it with --time-column "
                        "NAME and the dates with --date-column NAME; if it is not, name the dates "
                        "with --time-column NAME",
                        sheet->columns[i].header);
    return TRUE;
}

gboolean sheet_find_time(struct sheet *sheet, const char *stated_time, const char *stated_date,
                         const struct schema *schema, int *time, int *date, GError **error)
{
    *date = NO_COLUMN;
    find_parts(sheet, schema);
    if (!find_time_columns(sheet, stated_time, stated_date, schema, time, date, error))
        return FALSE;
    int *parts = sheet->parts;
    if (*date != NO_COLUMN && *time == parts[PART_HOUR] &&
        !sheet->columns[*time].holds_times_of_day) {
        *time = *date;
        *date = NO_COLUMN;
    }
    if (*time == NO_COLUMN ||
        (*time != parts[PART_YEAR] &&
         (!sheet->columns[*time].holds_dates || sheet->columns[*time].holds_dates_with_times)))
        parts[PART_HOUR] = parts[PART_MINUTE] = parts[PART_SECOND] = NO_COLUMN;
    const int zoned[] = {*time, *date, parts[PART_HOUR]};
    for (size_t i = 0; i < G_N_ELEMENTS(zoned); i++)
        if (zoned[i] != NO_COLUMN &&
            time_reader_take_header(&sheet->times, sheet->columns[zoned[i]].header))
            break;
    return TRUE;
}

gboolean sheet_set_filter(struct sheet *sheet, char *const conditions[], gboolean matched[],
                          GError **error)
{
    g_clear_pointer(&sheet->filter, g_array_unref);
    if (!conditions)
        return TRUE;
    sheet->filter = g_array_new(FALSE, FALSE, sizeof(struct condition));
    for (size_t i = 0; conditions[i]; i++) {
        const char *equals = strchr(conditions[i], '=');
        if (!equals)
            return fail(error, RULD_ERROR_INVALID, "the filter \"%.60s\" must be COLUMN=VALUE",
                        conditions[i]);
        g_autofree char *name = g_strndup(conditions[i], (gsize)(equals - conditions[i]));
        const struct condition condition = {sheet_find(sheet, name), equals + 1};
        if (condition.column == NO_COLUMN && !matched)
            return fail_unknown(sheet, name, error);
        if (condition.column == NO_COLUMN)
            continue;
        g_array_append_val(sheet->filter, condition);
        if (matched)
            matched[i] = TRUE;
    }
    return sheet->filter->len ||
           sheet_fail_lacking(sheet, "none of the filters' columns is here",
                              "add an --event-where COLUMN=VALUE for this log", error);
}

gboolean sheet_filters_by(const struct sheet *sheet, int column)
{
    for (guint i = 0; sheet->filter && i < sheet->filter->len; i++)
        if (g_array_index(sheet->filter, struct condition, i).column == column)
            return TRUE;
    return FALSE;
}

gboolean sheet_row_is_wanted(const struct sheet *sheet)
{
    if (!sheet->filter)
        return TRUE;
    const struct condition *all = (const struct condition *)sheet->filter->data;
    for (guint i = 0; i < sheet->filter->len; i++) {
        gboolean met = FALSE;
        for (guint j = 0; j < sheet->filter->len && !met; j++)
            met = all[j].column == all[i].column &&
                  g_ascii_strcasecmp(sheet_cell(sheet, all[j].column), all[j].value) == 0;
        if (!met)
            return FALSE;
    }
    return TRUE;
}
