#include "daemon/store/migrate.h"

#include "daemon/embedded.h"
#include "daemon/error.h"

#define APPLICATION_ID 0x72756c64 /* "ruld" */

gboolean migrate(struct sql *sql, GError **error)
{
    g_autoptr(GPtrArray) scripts = g_ptr_array_new();
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, "migrations/"))
            g_ptr_array_add(scripts, (void *)file->bytes);

    const int64_t application = sql_number(sql, "PRAGMA application_id", "");
    const int64_t version = sql_number(sql, "PRAGMA user_version", "");
    const int64_t objects = sql_number(sql, "SELECT count(*) FROM sqlite_schema", "");
    if (!sql_check(sql, error))
        return FALSE;
    if (application != APPLICATION_ID && (application || objects))
        return fail(error, RULD_ERROR_FAILED, "it is not a ruld database");
    if (version > scripts->len)
        return fail(error, RULD_ERROR_FAILED,
                    "a newer ruld wrote it (schema %" G_GINT64_FORMAT
                    ", and this one knows %u); upgrade ruld",
                    version, scripts->len);

    for (guint i = (guint)version; i < scripts->len; i++) {
        g_autofree char *script = g_strdup_printf(
            "BEGIN IMMEDIATE; %s; PRAGMA application_id = %d; PRAGMA user_version = %u; COMMIT",
            (const char *)scripts->pdata[i], APPLICATION_ID, i + 1);
        sql_script(sql, script);
    }
    return sql_check(sql, error);
}
