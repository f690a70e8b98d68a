#include "daemon/store/sql.h"

#include "daemon/error.h"

#define BUSY_TIMEOUT_MS 5000

struct sql {
    sqlite3 *database;
    GHashTable *statements; /* by the address of their text */
    int status;
    char *message;
};

static gboolean succeeded(struct sql *sql, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return TRUE;
    if (sql->status == SQLITE_OK) {
        sql->status = status;
        sql->message = g_strdup(sqlite3_errmsg(sql->database));
    }
    return FALSE;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

struct sql *sql_open(const char *path, int flags, GError **error)
{
    struct sql *sql = g_new0(struct sql, 1);
    sql->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if (sqlite3_open_v2(path, &sql->database, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        g_set_error(error, RULD_ERROR, RULD_ERROR_FAILED, "cannot open %s: %s", path,
                    sqlite3_errmsg(sql->database));
        sql_close(sql);
        return NULL;
    }
    sqlite3_busy_timeout(sql->database, BUSY_TIMEOUT_MS);
    return sql;
}

void sql_close(struct sql *sql)
{
    if (!sql)
        return;
    g_hash_table_unref(sql->statements);
    sqlite3_close(sql->database);
    g_free(sql->message);
    g_free(sql);
}

static int bind(sqlite3_stmt *statement, int index, char type, va_list *values)
{
    switch (type) {
    case 'i':
        return sqlite3_bind_int64(statement, index, va_arg(*values, int64_t));
    case 'u': {
        const uint32_t number = va_arg(*values, uint32_t);
        return sqlite3_bind_int64(statement, index, number);
    }
    case 'd':
        return sqlite3_bind_double(statement, index, va_arg(*values, double));
    case 't':
        return sqlite3_bind_text(statement, index, va_arg(*values, const char *), -1,
                                 SQLITE_STATIC);
    default: {
        g_assert(type == 'b');
        const void *bytes = va_arg(*values, const void *);
        const size_t size = va_arg(*values, size_t);
        return sqlite3_bind_blob64(statement, index, size ? bytes : "", size, SQLITE_STATIC);
    }
    }
}

static sql_rows *prepare(struct sql *sql, const char *text, const char *types, va_list *values)
{
    if (sql->status != SQLITE_OK)
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(sql->statements, text);
    if (!statement) {
        if (!succeeded(sql, sqlite3_prepare_v3(sql->database, text, -1, SQLITE_PREPARE_PERSISTENT,
                                               &statement, NULL)))
            return NULL;
        g_hash_table_insert(sql->statements, (void *)text, statement);
    }
    for (int i = 0; types[i]; i++)
        if (!succeeded(sql, bind(statement, i + 1, types[i], values)))
            return NULL;
    return statement;
}

sql_rows *sql_query(struct sql *sql, const char *text, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    sql_rows *rows = prepare(sql, text, types, &values);
    va_end(values);
    return rows;
}

gboolean sql_next(struct sql *sql, sql_rows *rows)
{
    if (sql->status != SQLITE_OK)
        return FALSE;
    const int status = sqlite3_step(rows);
    return succeeded(sql, status) && status == SQLITE_ROW;
}

static int64_t run_to_end(struct sql *sql, const char *text, const char *types, va_list *values)
{
    g_autoptr(sql_rows) rows = prepare(sql, text, types, values);
    if (!sql_next(sql, rows))
        return 0;
    const int64_t number = sqlite3_column_int64(rows, 0);
    succeeded(sql, sqlite3_reset(rows));
    return number;
}

void sql_run(struct sql *sql, const char *text, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    run_to_end(sql, text, types, &values);
    va_end(values);
}

int64_t sql_number(struct sql *sql, const char *text, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    const int64_t number = run_to_end(sql, text, types, &values);
    va_end(values);
    return number;
}

void sql_script(struct sql *sql, const char *text)
{
    if (sql->status == SQLITE_OK)
        succeeded(sql, sqlite3_exec(sql->database, text, NULL, NULL, NULL));
}

const char *sql_text(sql_rows *rows, int column)
{
    return (const char *)sqlite3_column_text(rows, column);
}

json_t *sql_document(struct sql *sql, sql_rows *rows, int column)
{
    json_t *document = json_loads(sql_text(rows, column), 0, NULL);
    if (!document)
        sql_report_damage(sql, "a stored document");
    return document;
}

json_t *sql_documents(struct sql *sql, sql_rows *rows)
{
    json_t *documents = json_array();
    while (sql_next(sql, rows))
        json_array_append_new(documents, sql_document(sql, rows, 0));
    return documents;
}

int64_t sql_changes(struct sql *sql)
{
    return sql->status == SQLITE_OK ? sqlite3_changes(sql->database) : 0;
}

int sql_status(const struct sql *sql)
{
    return sql->status;
}

void sql_report_damage(struct sql *sql, const char *what)
{
    if (sql->status != SQLITE_OK)
        return;
    sql->status = SQLITE_CORRUPT;
    sql->message = g_strdup_printf("%s is damaged", what);
}

gboolean sql_check(struct sql *sql, GError **error)
{
    if (sql->status == SQLITE_OK)
        return TRUE;
    const gboolean passing =
        sql->status == SQLITE_FULL || sql->status == SQLITE_BUSY || sql->status == SQLITE_IOERR;
    g_set_error(error, RULD_ERROR, passing ? RULD_ERROR_BUSY : RULD_ERROR_FAILED,
                "the database failed: %s", sql->message);
    g_clear_pointer(&sql->message, g_free);
    sql->status = SQLITE_OK;
    if (!sqlite3_get_autocommit(sql->database))
        sqlite3_exec(sql->database, "ROLLBACK", NULL, NULL, NULL);
    return FALSE;
}
