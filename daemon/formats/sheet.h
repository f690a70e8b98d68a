/* A table's header and the rows below it, whatever the columns mean. It finds the header under any
 * titles, follows it when it is repeated or changes, and reads cells as numbers and times. */
#pragma once

#include "core/rul/reading.h"
#include "daemon/formats/cells.h"
#include "daemon/formats/time_reader.h"

#define NO_COLUMN (-1)

enum time_part {
    PART_YEAR,
    PART_MONTH,
    PART_DAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    TIME_PARTS
};

struct column {
    char *header;    /* as written */
    char *name;      /* without a final [unit] or (unit) */
    char *key;       /* the name's letters and digits, in lower case */
    char *unit;      /* from the header, a row of units or the cells; or NULL */
    char *cell_unit; /* what followed the column's first number, or NULL before that */
    gboolean holds_dates, holds_dates_with_times, holds_times_of_day; /* in the first rows */
    gboolean numeric; /* set by the caller: its cells may settle the decimal mark */
};

/* What `key` would be for that name. Free it with g_free. */
char *column_key(const char *name);

/* Whether a cell is a name that the caller expects in the header. */
typedef gboolean sheet_knows(const struct column *column, void *context);

struct sheet {
    struct source source;
    const struct table_options *options;
    struct cells *cells;
    sheet_knows *knows;
    void *context;

    struct column *columns; /* [width] */
    size_t width;
    gboolean cmapss;
    gboolean header_is_new; /* set with each header; the caller clears it */
    uint32_t header_line;

    const struct cell_row *row; /* NULL before the first and after the last */
    gboolean ended;
    gboolean wordy; /* the row has neither a number nor a date */

    char *(*change_case)(const char *text, gssize length); /* of assets, or NULL */
    char *asset;

    char decimal; /* 0 until it is settled */
    struct time_reader times;
    int parts[TIME_PARTS]; /* the columns of a time that is split; each may be NO_COLUMN */
    gboolean looked_for_order;
    GArray *filter;
};

struct sheet *sheet_open(const struct source *source, const struct table_options *options,
                         sheet_knows *knows, void *context, GError **error);
void sheet_free(struct sheet *sheet);

typedef struct sheet sheet_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sheet_auto, sheet_free)

/* Moves to the next row. FALSE at the end, or with `error` set. */
gboolean sheet_next(struct sheet *sheet, GError **error);

/* Empty for NO_COLUMN, and past the end of a short row. */
static inline const char *sheet_cell(const struct sheet *sheet, int column)
{
    return (size_t)column < sheet->row->count ? sheet->row->cells[column] : "";
}

/* The cell as an asset's name, valid until the next call or row. */
const char *sheet_asset(struct sheet *sheet, int column);

/* Whether the row is a footnote or a total. Either column may be NO_COLUMN. */
gboolean sheet_row_is_aside(const struct sheet *sheet, int clock_column, int asset_column);

enum cell_kind {
    CELL_REFUSED, /* the error is set */
    CELL_EMPTY,
    CELL_WORD,
    CELL_NUMBER,
};

/* `value` is NAN unless the cell is a number. */
enum cell_kind sheet_number(struct sheet *sheet, int column, double *value, GError **error);

/* Fails for a clock value that a spreadsheet has cut short, as in 1.7306E+09. */
gboolean sheet_check_digits(const struct sheet *sheet, int column, GError **error);

/* The row's time: in one column, or a time of day there and its date in `date_column`. The
 * column of years stands for the date that its parts make, and a date takes the hour's parts. */
gboolean sheet_time(struct sheet *sheet, int column, int date_column, const char *asset,
                    const char *tag, int64_t *microseconds, GError **error);

/* Moves `cause` to `error`, with the file and the row's line before its message. Returns FALSE. */
gboolean sheet_fail(const struct sheet *sheet, GError *cause, GError **error);
