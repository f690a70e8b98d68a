/* The rows of delimited text, as cells: UTF-8, unquoted and trimmed. Blank rows are skipped. */
#pragma once

#include <stdint.h>

#include "daemon/formats/table_options.h"

#define LIMIT_ROW_BYTES ((size_t)1 << 20)
#define LIMIT_COLUMNS 16384

/* A file, which may be gzipped or "-"; or else bytes that outlive their reader. */
struct source {
    const char *path;
    const char *bytes;
    size_t size;
};

/* Whether it can be read more than once, as a pipe cannot. */
gboolean source_is_repeatable(const struct source *source);

struct cell_row {
    char **cells; /* [count] */
    size_t count;
    uint32_t line;
};

struct cells *cells_open(const struct source *source, const struct table_options *options,
                         GError **error);
void cells_free(struct cells *cells);

typedef struct cells cells_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cells_auto, cells_free)

/* The next row, valid until the next call. NULL at the end, or with `error` set. */
const struct cell_row *cells_next(struct cells *cells, GError **error);

/* A reader keeps what it has read, so that it can go back to the start, until cells_commit. */
void cells_rewind(struct cells *cells);
void cells_commit(struct cells *cells);

char cells_separator(const struct cells *cells);

/* The line of the latest row or error. */
uint32_t cells_line(const struct cells *cells);

double cells_progress(const struct cells *cells);
