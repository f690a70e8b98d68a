#include "daemon/formats/rising.h"

#include "daemon/formats/cell_number.h"

#define SAMPLED_ASSETS 32
#define FEWEST_RISES 3
#define RISES_PER_EXCEPTION 9 /* a counter may restart, or a row come twice */

struct watched {
    int column;
    size_t rises, exceptions;
};

void rising_watch(struct rising *rising, int column)
{
    if (!rising->columns) {
        rising->columns = g_array_new(FALSE, FALSE, sizeof(struct watched));
        rising->previous = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    }
    const struct watched watched = {.column = column};
    g_array_append_val(rising->columns, watched);
}

void rising_clear(struct rising *rising)
{
    g_clear_pointer(&rising->columns, g_array_unref);
    g_clear_pointer(&rising->previous, g_hash_table_unref);
}

void rising_note_row(struct rising *rising, const struct sheet *sheet, const char *asset)
{
    if (!rising->columns)
        return;
    double *previous = g_hash_table_lookup(rising->previous, asset);
    const gboolean first = !previous;
    if (first && g_hash_table_size(rising->previous) == SAMPLED_ASSETS)
        return;
    if (first)
        g_hash_table_insert(rising->previous, g_strdup(asset),
                            previous = g_new0(double, rising->columns->len));
    for (guint i = 0; i < rising->columns->len; i++) {
        struct watched *watched = &g_array_index(rising->columns, struct watched, i);
        double number;
        const char *unit;
        if (!cell_number_read(sheet_cell(sheet, watched->column),
                              sheet->decimal ? sheet->decimal : '.', &number, &unit))
            number = NAN;
        watched->rises += !first && number > previous[i];
        watched->exceptions += !first && !(number > previous[i]);
        previous[i] = number;
    }
}

int rising_column(const struct rising *rising)
{
    for (guint i = 0; rising->columns && i < rising->columns->len; i++) {
        const struct watched *watched = &g_array_index(rising->columns, struct watched, i);
        if (watched->rises >= MAX(FEWEST_RISES, watched->exceptions * RISES_PER_EXCEPTION))
            return watched->column;
    }
    return NO_COLUMN;
}
