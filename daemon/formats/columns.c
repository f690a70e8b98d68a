#include "daemon/formats/columns.h"

#include "daemon/error.h"
#include "daemon/formats/sheet_columns.h"

char **columns_read_header(const char *path, const struct table_options *options, GError **error)
{
    g_autoptr(sheet_auto) sheet =
        sheet_open(&(struct source){.path = path}, options, NULL, NULL, error);
    if (!sheet)
        return NULL;
    char **headers = g_new0(char *, sheet->width + 1);
    for (size_t i = 0; i < sheet->width; i++)
        headers[i] = g_strdup(sheet->columns[i].header);
    return headers;
}

static gboolean is_asked_for(const struct column *column, void *names)
{
    for (const char *const *name = names; *name; name++)
        if (column_is_named(column, *name))
            return TRUE;
    return FALSE;
}

static gboolean find_columns(struct sheet *sheet, const char *const names[], int columns[],
                             GError **error)
{
    for (size_t i = 0; names[i]; i++) {
        if (!sheet_find_role(sheet, names[i], "", NULL, &columns[i], error))
            return FALSE;
        sheet->columns[columns[i]].numeric = TRUE;
    }
    sheet->header_is_new = FALSE;
    return TRUE;
}

static gboolean read_rows(struct sheet *sheet, const char *const names[], GArray *values,
                          GError **error)
{
    const guint count = g_strv_length((char **)names), had = values->len;
    g_autofree int *columns = g_new0(int, count);
    if (!find_columns(sheet, names, columns, error))
        return FALSE;
    while (sheet_next(sheet, error)) {
        if (sheet->header_is_new && !find_columns(sheet, names, columns, error))
            return FALSE;
        if (sheet->wordy && (values->len == had || sheet_row_is_aside(sheet, NO_COLUMN, NO_COLUMN)))
            continue;
        g_array_set_size(values, values->len + count);
        for (guint i = 0; i < count; i++) {
            double value;
            if (!sheet_number(sheet, columns[i], &value, error))
                return FALSE;
            g_array_index(values, float, values->len - count + i) =
                isfinite((float)value) ? (float)value : NAN;
        }
    }
    return !*error;
}

gboolean columns_read(const char *path, const struct table_options *options,
                      const char *const names[], GArray *values, GError **error)
{
    g_autoptr(sheet_auto) sheet =
        sheet_open(&(struct source){.path = path}, options, is_asked_for, (void *)names, error);
    g_autoptr(GError) cause = NULL;
    if (!sheet || read_rows(sheet, names, values, &cause))
        return sheet != NULL;
    return sheet_fail(sheet, g_steal_pointer(&cause), error);
}
