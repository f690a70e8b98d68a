/* A SQLite connection, for store/ alone. One thread uses it at a time.
 *
 * Its first error sticks, and every later statement does nothing until sql_check takes the error.
 * So code reads straight through, and nothing runs after SQLite has rolled a transaction back by
 * itself, as it may on a full disk. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <sqlite3.h>
#include <stdint.h>

struct sql;

struct sql *sql_open(const char *path, int flags, GError **error);
void sql_close(struct sql *sql);

/* A statement in use. Hold it in a g_autoptr: one left unfinished would pin the write-ahead log. */
typedef sqlite3_stmt sql_rows;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sql_rows, sqlite3_reset)

/* `text` is a literal; it is prepared once. `types` has a letter for each parameter:
 *   i int64_t, u uint32_t, d double, t text or NULL, b a pointer and its size_t.
 * Text and blobs must outlive the rows. */
sql_rows *sql_query(struct sql *sql, const char *text, const char *types, ...);
gboolean sql_next(struct sql *sql, sql_rows *rows);

void sql_run(struct sql *sql, const char *text, const char *types, ...);

/* The first column of the first row, or 0 if there is none. */
int64_t sql_number(struct sql *sql, const char *text, const char *types, ...);

/* Several statements, without parameters. */
void sql_script(struct sql *sql, const char *text);

const char *sql_text(sql_rows *rows, int column);

/* A column of JSON, parsed; NULL if it is damaged. */
json_t *sql_document(struct sql *sql, sql_rows *rows, int column);

/* The first column of every row, likewise, as a new array. */
json_t *sql_documents(struct sql *sql, sql_rows *rows);

/* How many rows the last statement changed. */
int64_t sql_changes(struct sql *sql);

/* SQLite's code for the error that stuck, or SQLITE_OK. */
int sql_status(const struct sql *sql);

/* Makes damage that SQLite cannot see, such as a blob of the wrong size, stick like an error. */
void sql_report_damage(struct sql *sql, const char *what);

/* Takes the error that stuck, if one did, and rolls back what was open. */
gboolean sql_check(struct sql *sql, GError **error);
