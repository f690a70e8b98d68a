#include "daemon/formats/sheet.h"

#include <string.h>

#include "daemon/error.h"
#include "daemon/formats/cell_number.h"
#include "daemon/formats/number.h"

#define SURVEY_ROWS 100
#define SAMPLE_ROWS 5
#define WHOLE_TIME_DECIMALS 9 /* an epoch to the second, in any unit */
#define SHORTEST_DATE 6       /* 1/2/24 */

static const char *const cmapss_header[] = {
    "asset", "cycle", "altitude", "mach",    "throttle", "T2",        "T24",  "T30", "T50",
    "P2",    "P15",   "P30",      "Nf",      "Nc",       "epr",       "Ps30", "phi", "NRf",
    "NRc",   "BPR",   "farB",     "htBleed", "Nf_dmd",   "PCNfR_dmd", "W31",  "W32",
};

static void column_init(struct column *column, const char *header)
{
    *column = (struct column){.header = g_strdup(header), .name = g_strdup(header)};
    char *open = MAX(strrchr(column->name, '['), strrchr(column->name, '('));
    if (open && open > column->name &&
        (g_str_has_suffix(open, "]") || g_str_has_suffix(open, ")"))) {
        column->unit = g_strndup(open + 1, strlen(open) - 2);
        *open = '\0';
        g_strchomp(column->name);
    }
    column->key = column_key(column->name);
}

char *column_key(const char *name)
{
    char *key = g_malloc(strlen(name) + 1), *end = key;
    for (const char *at = name; *at; at++)
        if (g_ascii_isalnum(*at) || (guchar)*at >= 0x80)
            *end++ = g_ascii_tolower(*at);
    *end = '\0';
    return key;
}

static void column_clear(struct column *column)
{
    g_free(column->header);
    g_free(column->name);
    g_free(column->key);
    g_free(column->unit);
    g_free(column->cell_unit);
}

static void take_header(struct sheet *sheet, const char *const *headers, size_t width,
                        uint32_t line)
{
    for (size_t i = 0; i < sheet->width; i++)
        column_clear(&sheet->columns[i]);
    /* numpy and gnuplot write the header as a comment. */
    if (width > 1 && g_str_equal(headers[0], "#") && cells_separator(sheet->cells) == ' ') {
        headers++;
        width--;
    }
    sheet->columns = g_renew(struct column, sheet->columns, width);
    for (size_t i = 0; i < width; i++)
        column_init(&sheet->columns[i], headers[i]);
    char *first = sheet->columns[0].name;
    if (first[0] == '#' && (first[1] == ' ' || g_ascii_isalpha(first[1]))) {
        first[0] = ' ';
        g_strchug(first);
    }
    for (size_t i = 0; i < TIME_PARTS; i++)
        sheet->parts[i] = NO_COLUMN;
    sheet->width = width;
    sheet->header_line = line;
    sheet->header_is_new = TRUE;
}

static gboolean is_number(const char *cell)
{
    double value;
    const char *rest = number_scan(cell, '.', &value);
    return rest && (!*rest || cell_number_read(cell, ',', &value, &rest));
}

static gboolean is_date(const char *cell)
{
    struct date_text date;
    return strnlen(cell, SHORTEST_DATE) == SHORTEST_DATE && date_text_parse(cell, &date);
}

static size_t count_cells(const struct cell_row *row, gboolean (*test)(const char *cell))
{
    size_t count = 0;
    for (size_t i = 0; i < row->count; i++)
        count += *row->cells[i] && (!test || test(row->cells[i]));
    return count;
}

static gboolean is_wordy(const struct cell_row *row)
{
    for (size_t i = row->count; i-- > 0;)
        if (is_number(row->cells[i]) || is_date(row->cells[i]))
            return FALSE;
    return TRUE;
}

static size_t count_known(const struct sheet *sheet, const struct cell_row *row)
{
    size_t count = 0;
    for (size_t i = 0; i < row->count && sheet->knows; i++) {
        struct column column;
        column_init(&column, row->cells[i]);
        count += *column.header && sheet->knows(&column, sheet->context);
        column_clear(&column);
    }
    return count;
}

/* How much a row is like a header: by the names it is known to hold, and then by its width. */
static size_t header_score(const struct sheet *sheet, const struct cell_row *row)
{
    const size_t known = count_known(sheet, row), filled = count_cells(row, NULL);
    if ((known < 2 && !is_wordy(row)) || (known < filled && count_cells(row, is_date)))
        return 0;
    return (filled > 1 ? known : 0) * LIMIT_COLUMNS + filled;
}

static gboolean find_header(struct sheet *sheet, GError **error)
{
    size_t best = 0, rows = 0, data_rows = 0;
    gboolean in_pairs =
        FALSE; /* the header so far, and each row since, may be a key and its value */
    const struct cell_row *row;
    while (rows++ < SURVEY_ROWS && data_rows < SAMPLE_ROWS &&
           (row = cells_next(sheet->cells, error))) {
        const size_t filled = count_cells(row, NULL), width = G_N_ELEMENTS(cmapss_header);
        if (sheet->width * 2 < width && filled == width && count_cells(row, is_number) == width) {
            take_header(sheet, cmapss_header, width, row->line - 1);
            return sheet->cmapss = TRUE;
        }
        /* Once a header has rows of its own, a later one belongs to a later table. */
        const gboolean settled = best > 2 * (size_t)LIMIT_COLUMNS && (data_rows || !is_wordy(row));
        const size_t score = settled ? 0 : header_score(sheet, row);
        in_pairs &= !is_number(row->cells[0]) && !is_date(row->cells[0]);
        if (score > best || (in_pairs && (score >= best || (score && filled > 2)))) {
            take_header(sheet, (const char *const *)row->cells, row->count, row->line);
            in_pairs = filled == 2 && sheet->knows && sheet->width > 1 &&
                       sheet->knows(&sheet->columns[0], sheet->context) &&
                       !sheet->knows(&sheet->columns[1], sheet->context);
            best = score;
            data_rows = 0;
        } else if (best && filled > 2 && !is_wordy(row)) {
            data_rows++;
        }
        for (size_t i = 0; score == 0 && i < MIN(row->count, sheet->width); i++) {
            struct date_text date;
            const gboolean dated = is_date(row->cells[i]) && date_text_parse(row->cells[i], &date);
            sheet->columns[i].holds_dates |= dated;
            sheet->columns[i].holds_dates_with_times |= dated && date.has_time;
            sheet->columns[i].holds_times_of_day |= date_text_is_time_of_day(row->cells[i]);
        }
    }
    if (*error) {
        g_prefix_error(error, "line %u: ", cells_line(sheet->cells));
        return FALSE;
    }
    return best || fail(error, RULD_ERROR_INVALID, "%s",
                        rows == 1 ? "the table is empty"
                                  : "the table has no header; add a first row that names its "
                                    "columns (a C-MAPSS file has 26 numbers in each row)");
}

/* Shows each row below the header to `visit`, on a reader of its own, until that returns TRUE. */
static void look_ahead(struct sheet *sheet,
                       gboolean (*visit)(struct sheet *sheet, const char *cell, size_t column))
{
    if (!source_is_repeatable(&sheet->source))
        return;
    g_autoptr(cells_auto) cells = cells_open(&sheet->source, sheet->options, NULL);
    if (!cells)
        return;
    cells_commit(cells);
    for (const struct cell_row *row; (row = cells_next(cells, NULL));)
        for (size_t i = 0; row->line > sheet->header_line && i < MIN(row->count, sheet->width); i++)
            if (visit(sheet, row->cells[i], i))
                return;
}

static gboolean learn_order(struct sheet *sheet, const char *cell, size_t column)
{
    return sheet->columns[column].holds_dates && time_reader_learn(&sheet->times, cell);
}

static void look_for_order(G_GNUC_UNUSED struct time_reader *reader, void *context)
{
    struct sheet *sheet = context;
    if (!sheet->looked_for_order)
        look_ahead(sheet, learn_order);
    sheet->looked_for_order = TRUE;
}

static gboolean start(struct sheet *sheet, GError **error)
{
    static const char *const marks[] = {"point", "comma", ".", ",", NULL};
    static const char *const cases[] = {"lower", "upper", "keep", NULL};
    int mark, letters;
    if (!table_option_choose("asset-case", sheet->options->asset_case, cases, &letters, error) ||
        !table_option_choose("decimal", sheet->options->decimal, marks, &mark, error) ||
        !time_reader_init(&sheet->times, sheet->options, error))
        return FALSE;
    sheet->decimal = mark < 0 ? 0 : ".,"[mark % 2];
    sheet->change_case = letters == 0 ? g_utf8_strdown : letters == 1 ? g_utf8_strup : NULL;
    sheet->times.look_ahead = look_for_order;
    sheet->times.context = sheet;
    sheet->cells = cells_open(&sheet->source, sheet->options, error);
    if (!sheet->cells || !find_header(sheet, error))
        return FALSE;
    cells_rewind(sheet->cells);
    cells_commit(sheet->cells);
    return TRUE;
}

struct sheet *sheet_open(const struct source *source, const struct table_options *options,
                         sheet_knows *knows, void *context, GError **error)
{
    g_autoptr(sheet_auto) sheet = g_new(struct sheet, 1);
    *sheet =
        (struct sheet){.source = *source, .options = options, .knows = knows, .context = context};
    sheet->source.path = g_strdup(source->path);
    g_autoptr(GError) cause = NULL;
    if (start(sheet, &cause))
        return g_steal_pointer(&sheet);
    g_clear_pointer(&sheet->cells, cells_free);
    sheet_fail(sheet, g_steal_pointer(&cause), error);
    return NULL;
}

void sheet_free(struct sheet *sheet)
{
    if (!sheet)
        return;
    for (size_t i = 0; i < sheet->width; i++)
        column_clear(&sheet->columns[i]);
    g_free(sheet->columns);
    g_free(sheet->asset);
    g_clear_pointer(&sheet->filter, g_array_unref);
    time_reader_clear(&sheet->times);
    cells_free(sheet->cells);
    g_free((char *)sheet->source.path);
    g_free(sheet);
}

/* An asset may be named "#1", so a full row is a comment only if it is InfluxDB's annotation. */
static gboolean is_comment(const struct sheet *sheet, const struct cell_row *row)
{
    static const char *const annotations[] = {"#group", "#datatype", "#default", NULL};
    return *row->cells[0] == '#' && is_wordy(row) &&
           (g_strv_contains(annotations, row->cells[0]) || count_cells(row, NULL) == 1 ||
            row->count != sheet->width);
}

static gboolean repeats_header(const struct sheet *sheet, const struct cell_row *row)
{
    for (size_t i = 0; i < row->count && row->count == sheet->width; i++)
        if (strcmp(row->cells[i], sheet->columns[i].header) != 0)
            return FALSE;
    return row->count == sheet->width;
}

gboolean sheet_next(struct sheet *sheet, GError **error)
{
    for (const struct cell_row *row; (row = sheet->row = cells_next(sheet->cells, error));) {
        if (row->line <= sheet->header_line || is_comment(sheet, row) || repeats_header(sheet, row))
            continue;
        sheet->wordy = is_wordy(row);
        if (sheet->wordy && count_known(sheet, row) >= 2) {
            take_header(sheet, (const char *const *)row->cells, row->count, row->line);
            continue;
        }
        for (size_t i = sheet->width; i < row->count; i++)
            if (*row->cells[i] && !sheet->wordy)
                return fail(error, RULD_ERROR_INVALID,
                            "the row has %zu cells and the header %zu; put quotes around a cell "
                            "that holds the separator",
                            row->count, sheet->width);
        return TRUE;
    }
    sheet->ended = !*error;
    return FALSE;
}

const char *sheet_asset(struct sheet *sheet, int column)
{
    if (!sheet->change_case)
        return sheet_cell(sheet, column);
    g_free(sheet->asset);
    return sheet->asset = sheet->change_case(sheet_cell(sheet, column), -1);
}

static gboolean is_total(const char *cell)
{
    static const char *const totals[] = {"total", "totals", "grand total", "subtotal", "sum",
                                         "summe", "gesamt", "average",     "mean"};
    cell += strspn(cell, "*#( ");
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++) {
        if ((*cell | 0x20) != *totals[i] || g_ascii_strncasecmp(cell, totals[i], strlen(totals[i])))
            continue;
        const char *rest = cell + strlen(totals[i]);
        if (!rest[strspn(rest, ":*) ")] || g_str_has_prefix(rest, " ("))
            return TRUE;
    }
    return FALSE;
}

gboolean sheet_row_is_aside(const struct sheet *sheet, int clock_column, int asset_column)
{
    const char *clock = sheet_cell(sheet, clock_column), *asset = sheet_cell(sheet, asset_column);
    /* A sum of cycles looks like a cycle. A request means each name that it gives. */
    if (!sheet->options->request && is_total(asset))
        return TRUE;
    if (is_number(clock) || is_date(clock))
        return FALSE;
    if (sheet->wordy && count_cells(sheet->row, NULL) == 1)
        return !sheet->options->request || strchr(sheet_cell(sheet, 0), ' ');
    return is_total(sheet_cell(sheet, 0)) || is_total(clock) || is_total(asset) ||
           g_str_has_suffix(asset, " Total");
}

static gboolean learn_decimal(struct sheet *sheet, const char *cell, size_t column)
{
    if (sheet->columns[column].numeric && strpbrk(cell, ".,"))
        sheet->decimal = cell_number_mark(cell);
    return sheet->decimal != 0;
}

/* 1.234 and 1,234 each have two readings, until a number such as 61,5 shows which is meant. */
static gboolean settle_decimal(struct sheet *sheet, const char *cell, GError **error)
{
    const char separator = cells_separator(sheet->cells);
    double point, comma;
    const char *unit;
    if ((sheet->decimal = cell_number_mark(cell)) || !cell_number_read(cell, '.', &point, &unit) ||
        !cell_number_read(cell, ',', &comma, &unit) || point == comma)
        return TRUE;
    if (separator != ',' || strchr(cell, ','))
        look_ahead(sheet, learn_decimal);
    if (!sheet->decimal && separator != ';' && !strchr(cell, ','))
        sheet->decimal = '.';
    return sheet->decimal ||
           fail(error, RULD_ERROR_INVALID,
                "\"%.60s\" may be %.15g or %.15g; say --decimal point or --decimal comma", cell,
                point, comma);
}

static enum cell_kind read_spelled(struct sheet *sheet, struct column *column, const char *cell,
                                   double *value, GError **error)
{
    if (!sheet->decimal && strpbrk(cell, ".,") && !settle_decimal(sheet, cell, error))
        return CELL_REFUSED;
    const char *unit;
    if (!cell_number_read(cell, sheet->decimal ? sheet->decimal : '.', value, &unit)) {
        if (cell_number_mark(cell))
            return fail(error, RULD_ERROR_INVALID,
                        "\"%.60s\" has a decimal %s, unlike the other numbers; mend it, or leave "
                        "its column out with --ignore NAME",
                        cell, sheet->decimal == '.' ? "comma" : "point");
        return cell_number_boolean(cell, value) ? CELL_NUMBER : CELL_WORD;
    }
    if (!column->cell_unit) {
        column->cell_unit = g_strdup(unit);
        if (*unit && !column->unit)
            column->unit = g_strdup(unit);
    }
    if (!g_str_equal(unit, column->cell_unit))
        return fail(error, RULD_ERROR_INVALID,
                    "\"%.60s\" has another unit than the cells above it (%s); export plain "
                    "numbers, or leave the column out with --ignore NAME",
                    cell, *column->cell_unit ? column->cell_unit : "none");
    return CELL_NUMBER;
}

enum cell_kind sheet_number(struct sheet *sheet, int column, double *value, GError **error)
{
    const char *cell = sheet_cell(sheet, column);
    enum cell_kind kind = CELL_EMPTY;
    if (*cell) {
        struct column *about = &sheet->columns[column];
        const char *end = number_scan(cell, sheet->decimal ? sheet->decimal : '\n', value);
        if (end && !*end && about->cell_unit && !*about->cell_unit)
            return CELL_NUMBER;
        kind = read_spelled(sheet, about, cell, value, error);
        if (kind == CELL_REFUSED)
            g_prefix_error(error, "column \"%.60s\": ", about->header);
    }
    if (kind != CELL_NUMBER)
        *value = NAN;
    return kind;
}

gboolean sheet_check_digits(const struct sheet *sheet, int column, GError **error)
{
    const char *cell = sheet_cell(sheet, column), *exponent = strstr(cell, "E+");
    if (!exponent || !is_number(cell))
        return TRUE;
    const gint64 decimals = MAX(exponent - cell - 2, 0);
    return decimals >= MIN(g_ascii_strtoll(exponent + 2, NULL, 10), WHOLE_TIME_DECIMALS) ||
           fail(error, RULD_ERROR_INVALID,
                "\"%.60s\" in column \"%.60s\" is in scientific notation, which has lost its last "
                "digits; in the spreadsheet, format the column as a plain number and save it again",
                cell, sheet->columns[column].header);
}

static char *join_hour(const struct sheet *sheet)
{
    const int *parts = sheet->parts;
    const char *hour = sheet_cell(sheet, parts[PART_HOUR]);
    if (parts[PART_HOUR] == NO_COLUMN || strchr(hour, ':'))
        return g_strdup(hour);
    GString *text = g_string_new(hour);
    for (size_t i = PART_MINUTE; i <= PART_SECOND; i++) {
        const char *cell = parts[i] == NO_COLUMN ? "00" : sheet_cell(sheet, parts[i]);
        g_string_append_printf(text, ":%s%s", strcspn(cell, ".,") == 1 ? "0" : "", cell);
    }
    return g_string_free(text, FALSE);
}

static void join_time(const struct sheet *sheet, int date_column, const char *time_of_day,
                      char *joined, size_t size)
{
    const char *date = sheet_cell(sheet, date_column);
    if (date_column == sheet->parts[PART_YEAR]) {
        g_snprintf(joined, size, "%s-%s-%s %s", date, sheet_cell(sheet, sheet->parts[PART_MONTH]),
                   sheet_cell(sheet, sheet->parts[PART_DAY]), time_of_day);
        return;
    }
    /* Spreadsheets and databases write a date with its midnight. */
    const char *last = strrchr(date, ' ') ?: strrchr(date, 'T');
    const size_t length =
        last && date_text_time_of_day_us(last + 1) == 0 ? (size_t)(last - date) : strlen(date);
    g_snprintf(joined, size, "%.*s %s", (int)length, date, time_of_day);
}

gboolean sheet_time(struct sheet *sheet, int column, int date_column, const char *asset,
                    const char *tag, int64_t *microseconds, GError **error)
{
    const char *text = sheet_cell(sheet, column);
    if (!*text)
        return fail(error, RULD_ERROR_INVALID, "the time in column \"%.60s\" is empty",
                    sheet->columns[column].header);
    if (!sheet_check_digits(sheet, column, error))
        return FALSE;
    char joined[128];
    const int *parts = sheet->parts;
    if (date_column != NO_COLUMN) {
        join_time(sheet, date_column, text, joined, sizeof joined);
        text = joined;
    } else if (parts[PART_HOUR] != NO_COLUMN || column == parts[PART_YEAR]) {
        g_autofree char *time_of_day = join_hour(sheet);
        join_time(sheet, column, time_of_day, joined, sizeof joined);
        text = joined;
    }
    if (date_text_is_time_of_day(text))
        return fail(error, RULD_ERROR_INVALID,
                    "the time \"%.60s\" has no date; name that with --date-column NAME", text);
    return time_reader_read(&sheet->times, text, asset, tag, microseconds, error);
}

gboolean sheet_fail(const struct sheet *sheet, GError *cause, GError **error)
{
    g_propagate_error(error, cause);
    if (sheet->cells && !sheet->ended && !sheet->header_is_new)
        g_prefix_error(error, "line %u: ", cells_line(sheet->cells));
    if (sheet->source.path)
        g_prefix_error(error, "%s: ", sheet->source.path);
    table_options_finish_error(sheet->options, error);
    return FALSE;
}
