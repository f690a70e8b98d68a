#include "daemon/formats/cells.h"

#include <csv.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "daemon/error.h"
#include "daemon/formats/csv_write.h"

#define PIECE_BYTES 65536
#define SURVEY_LINES 100
#define SAY_ENCODING "name its encoding, as in --encoding windows-1252 or --encoding utf-16"

struct cells {
    struct source source;
    gzFile file;
    size_t size, offset; /* of the source */
    GIConv converter;    /* NULL for UTF-8 */
    GString *raw;        /* bytes that wait for the converter */
    gboolean exhausted, committed;

    GString *text;
    size_t at, start; /* in `text`: the next line, and the first */
    uint32_t lines;
    char separator;

    struct csv_parser parser;
    gboolean row_ended;
    GString *store; /* the row's cells, each ending with a NUL */
    size_t capacity;
    struct cell_row row;
};

gboolean source_is_repeatable(const struct source *source)
{
    struct stat status;
    return !source->path || (!g_str_equal(source->path, "-") &&
                             (stat(source->path, &status) != 0 || S_ISREG(status.st_mode) ||
                              S_ISDIR(status.st_mode)));
}

static gboolean convert(struct cells *cells, GError **error)
{
    const size_t had = cells->text->len;
    gsize left = cells->raw->len, room = left * 4 + 16;
    g_string_set_size(cells->text, had + room);
    char *from = cells->raw->str, *to = cells->text->str + had;
    const gboolean stopped = g_iconv(cells->converter, &from, &left, &to, &room) == (gsize)-1;
    const gboolean invalid = stopped && (errno == EILSEQ || cells->exhausted);
    g_string_truncate(cells->text, (gsize)(to - cells->text->str));
    g_string_erase(cells->raw, 0, from - cells->raw->str);
    return !invalid ||
           fail(error, RULD_ERROR_INVALID, "the text is not in the encoding given; " SAY_ENCODING);
}

/* Adds a piece of the source to the text. */
static gboolean fill(struct cells *cells, GError **error)
{
    if (cells->committed) {
        g_string_erase(cells->text, 0, (gssize)cells->at);
        cells->at = 0;
    } else if (cells->text->len > 16 * LIMIT_ROW_BYTES) {
        return fail(error, RULD_ERROR_TOO_LARGE, "no table begins in the first %zu MiB",
                    16 * LIMIT_ROW_BYTES >> 20);
    }
    GString *into = cells->converter ? cells->raw : cells->text;
    const size_t had = into->len;
    if (cells->file) {
        g_string_set_size(into, had + PIECE_BYTES);
        const int got = gzread(cells->file, into->str + had, PIECE_BYTES);
        g_string_truncate(into, had + (size_t)MAX(got, 0));
        int status;
        const char *cause = gzerror(cells->file, &status);
        if (status != Z_OK)
            return fail(error, RULD_ERROR_INVALID, "cannot read it: %s", strchr(cause, ' ') + 1);
        cells->offset = (size_t)MAX(gzoffset(cells->file), 0);
    } else if (cells->offset < cells->size) {
        const size_t piece = MIN(PIECE_BYTES, cells->size - cells->offset);
        g_string_append_len(into, cells->source.bytes + cells->offset, (gssize)piece);
        cells->offset += piece;
    }
    cells->exhausted = into->len == had;
    return !cells->converter || convert(cells, error);
}

/* The next line without its end, valid until the next call. NULL at the end or on an error. */
static const char *next_line(struct cells *cells, size_t *length, GError **error)
{
    for (;;) {
        const char *line = cells->text->str + cells->at;
        const size_t left = cells->text->len - cells->at;
        *length = strcspn(line, "\r\n");
        if (*length > LIMIT_ROW_BYTES)
            return fail_null(error, RULD_ERROR_TOO_LARGE, "a line is longer than %zu MiB",
                             LIMIT_ROW_BYTES >> 20);
        if (*length + 1 >= left && !cells->exhausted) {
            if (!fill(cells, error))
                return NULL;
            continue;
        }
        if (left == 0)
            return NULL;
        cells->lines++;
        if ((*length < left && !line[*length]) || !g_utf8_validate_len(line, *length, NULL)) {
            cells->row.line = cells->lines;
            return fail_null(
                error, RULD_ERROR_INVALID, "the text %s; save it as CSV in UTF-8, or " SAY_ENCODING,
                line[*length] || *length == left ? "is not UTF-8"
                                                 : "has a NUL byte, as UTF-16 and workbooks do");
        }
        cells->at += MIN(left, *length + 1 + (line[*length] == '\r' && line[*length + 1] == '\n'));
        return line;
    }
}

/* The most lines that agree on how many there are of a separator. */
static size_t agreement(const size_t *counts, size_t lines)
{
    size_t best = 0;
    for (size_t i = 0; i < lines && lines - i > best; i++) {
        size_t same = 0;
        for (size_t j = i; j < lines && counts[i]; j++)
            same += counts[j] == counts[i];
        best = MAX(best, same);
    }
    return best;
}

/* The comma comes last, because it is also a decimal mark and part of prose. */
static const char separators[] = "\t;|, ";
static const char *const separator_names[] = {"tab", "semicolon", "bar", "comma", "space", NULL};

static gboolean find_separator(struct cells *cells, GError **error)
{
    enum {
        CANDIDATES = 4
    };
    size_t counts[CANDIDATES][SURVEY_LINES] = {0};
    size_t lines = 0, length;
    gboolean quoted = FALSE;
    for (const char *line; lines < SURVEY_LINES && (line = next_line(cells, &length, error));) {
        if (length == 0 || *line == '#')
            continue;
        for (const char *at = line; (at += strcspn(at, "\t;|,\"\r\n")) < line + length; at++) {
            if (*at == '"')
                quoted = !quoted && (at == line || strchr("\t;|, \"", at[-1]));
            else if (!quoted)
                counts[strchr(separators, *at) - separators][lines]++;
        }
        lines += !quoted;
    }
    size_t best = 0, spread = 0;
    for (size_t i = 0; i < CANDIDATES; i++) {
        const size_t agreeing = agreement(counts[i], lines);
        if (agreeing <= best)
            continue;
        best = agreeing;
        cells->separator = separators[i];
        spread = 0;
        for (size_t line = 0; line < lines; line++)
            spread += counts[i][line] > 0;
    }
    if (best == 0 || (best < 2 && spread * 2 < lines) || spread * 5 < lines)
        cells->separator = ' ';
    return !*error;
}

static gboolean choose_separator(struct cells *cells, const char *stated, GError **error)
{
    int place = -1;
    if (stated && strlen(stated) == 1 && strchr(separators, *stated))
        cells->separator = *stated;
    else if (!table_option_choose("separator", stated, separator_names, &place, error))
        return FALSE;
    if (place >= 0)
        cells->separator = separators[place];
    while (cells->text->len < 16 && !cells->exhausted)
        if (!fill(cells, error))
            return FALSE;
    cells->start = g_str_has_prefix(cells->text->str, "\xef\xbb\xbf") ? 3 : 0;
    const char *first = cells->text->str + cells->start;
    if (g_str_has_prefix(first, "sep=") && first[4] && strchr(separators, first[4])) {
        cells->separator = first[4]; /* Excel's hint */
        cells->start += 5;
    }
    cells_rewind(cells);
    if (!cells->separator && !find_separator(cells, error))
        return FALSE;
    cells_rewind(cells);
    csv_set_delim(&cells->parser, (unsigned char)cells->separator);
    return TRUE;
}

static gboolean open_file(struct cells *cells, const char *path, GError **error)
{
    const int file = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail(error, RULD_ERROR_INVALID, "cannot open it: %s", g_strerror(errno));
    struct stat status;
    cells->size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    cells->file = gzdopen(file, "rb");
    return cells->file || fail(error, RULD_ERROR_FAILED, "out of memory");
}

struct cells *cells_open(const struct source *source, const struct table_options *options,
                         GError **error)
{
    g_autoptr(cells_auto) cells = g_new0(struct cells, 1);
    cells->source = *source;
    cells->size = source->size;
    cells->raw = g_string_new(NULL);
    cells->text = g_string_new(NULL);
    cells->store = g_string_sized_new(256);
    csv_init(&cells->parser, 0);
    if (options->encoding) {
        GIConv converter = g_iconv_open("UTF-8", options->encoding);
        if (converter == (GIConv)-1)
            return fail_null(error, RULD_ERROR_INVALID, "the encoding \"%.60s\" is unknown; %s",
                             options->encoding, SAY_ENCODING);
        cells->converter = converter;
    }
    g_autoptr(GError) cause = NULL;
    if ((source->path && !open_file(cells, source->path, &cause)) ||
        !choose_separator(cells, options->separator, &cause)) {
        if (cells->row.line)
            g_prefix_error(&cause, "line %u: ", cells->row.line);
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    return g_steal_pointer(&cells);
}

void cells_free(struct cells *cells)
{
    if (!cells)
        return;
    if (cells->file)
        gzclose(cells->file);
    if (cells->converter)
        g_iconv_close(cells->converter);
    csv_free(&cells->parser);
    g_string_free(cells->raw, TRUE);
    g_string_free(cells->text, TRUE);
    g_string_free(cells->store, TRUE);
    g_free(cells->row.cells);
    g_free(cells);
}

static inline char *trim(char *text, char *end)
{
    if (*text == '\'' && csv_needs_apostrophe(text + 1))
        return text + 1;
    for (size_t length; (length = csv_space_length(text));)
        text += length;
    while (end > text) {
        do
            end--;
        while ((*end & 0xc0) == 0x80);
        if (!csv_space_length(end))
            break;
        *end = '\0';
    }
    return text;
}

/* Cuts the store into cells at each `separator`. FALSE if there are too many. */
static gboolean split(struct cells *cells, char separator)
{
    struct cell_row *row = &cells->row;
    char *last = cells->store->str + cells->store->len;
    *last = separator;
    gboolean filled = FALSE;
    for (char *cell = cells->store->str, *end = cell; cell <= last; cell = ++end) {
        while (*end != separator)
            end++;
        *end = '\0';
        if (end == cell && cells->separator == ' ')
            continue;
        if (row->count == LIMIT_COLUMNS)
            return FALSE;
        if (row->count == cells->capacity) {
            cells->capacity = cells->capacity * 2 + 32;
            row->cells = g_renew(char *, row->cells, cells->capacity);
        }
        row->cells[row->count] = trim(cell, end);
        filled |= *row->cells[row->count++] != '\0';
    }
    if (!filled)
        row->count = 0;
    return TRUE;
}

static void on_cell(void *text, size_t length, void *context)
{
    struct cells *cells = context;
    g_string_append_len(cells->store, length ? text : "", (gssize)length);
    g_string_append_c(cells->store, '\0');
}

static void on_row_end(G_GNUC_UNUSED int terminator, void *context)
{
    ((struct cells *)context)->row_ended = TRUE;
}

/* Puts the cells of a row with quotes, which may span lines, in the store. */
static gboolean unquote(struct cells *cells, const char *line, size_t length, GError **error)
{
    cells->row_ended = FALSE;
    for (size_t size = length; line && size <= LIMIT_ROW_BYTES; size += length + 1) {
        csv_parse(&cells->parser, line, length, on_cell, on_row_end, cells);
        csv_parse(&cells->parser, "\n", 1, on_cell, on_row_end, cells);
        if (cells->row_ended) {
            g_string_truncate(cells->store, cells->store->len - 1);
            return TRUE;
        }
        line = next_line(cells, &length, error);
    }
    return !*error && fail(error, RULD_ERROR_INVALID, "a quote opens here and never closes");
}

const struct cell_row *cells_next(struct cells *cells, GError **error)
{
    g_autoptr(GError) cause = NULL;
    for (cells->row.count = 0; cells->row.count == 0;) {
        cells->row.line = cells->lines + 1;
        size_t length;
        const char *line = next_line(cells, &length, &cause);
        g_string_truncate(cells->store, 0);
        const gboolean plain = line && !memchr(line, '"', length);
        if (plain)
            g_string_append_len(cells->store, line, (gssize)length);
        else if (!line || !unquote(cells, line, length, &cause))
            break;
        if (!split(cells, plain ? cells->separator : '\0'))
            return fail_null(error, RULD_ERROR_TOO_LARGE, "a row has more than %d cells",
                             LIMIT_COLUMNS);
    }
    if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return cells->row.count ? &cells->row : NULL;
}

void cells_rewind(struct cells *cells)
{
    cells->at = cells->start;
    cells->lines = 0;
}

void cells_commit(struct cells *cells)
{
    cells->committed = TRUE;
}

char cells_separator(const struct cells *cells)
{
    return cells->separator;
}

uint32_t cells_line(const struct cells *cells)
{
    return cells->row.line;
}

double cells_progress(const struct cells *cells)
{
    return cells->size ? MIN((double)cells->offset / (double)cells->size, 1) : 0;
}
