#include "daemon/store/migrate.h"

#include "daemon/embedded.h"
#include "daemon/error.h"

#define APPLICATION_ID 0x72756c64 /* "ruld" */

/* The script that takes a database from that version to the next; NULL for the latest. */
static const char *script_from(int64_t version)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, "migrations/") && version-- == 0)
            return file->bytes;
    return NULL;
}

int migrate_version(struct sql *sql, GError **error)
{
    const int64_t application = sql_number(sql, "PRAGMA application_id", "");
    const int version = (int)sql_number(sql, "PRAGMA user_version", "");
    const int64_t objects = sql_number(sql, "SELECT count(*) FROM sqlite_schema", "");
    if (!sql_check(sql, error))
        return -1;
    if (application != APPLICATION_ID && (application || objects))
        g_set_error(error, RULD_ERROR, RULD_ERROR_FAILED, "it is not a ruld database");
    else if (version && !script_from(version - 1))
        g_set_error(error, RULD_ERROR, RULD_ERROR_FAILED,
                    "a newer ruld wrote it (schema %d); upgrade ruld", version);
    else
        return version;
    return -1;
}

gboolean migrate(struct sql *sql, GError **error)
{
    int version = migrate_version(sql, error);
    if (version < 0)
        return FALSE;
    for (const char *script; (script = script_from(version)); version++) {
        g_autofree char *step = g_strdup_printf(
            "BEGIN IMMEDIATE; %s; PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
            script, APPLICATION_ID, version + 1);
        sql_script(sql, step);
    }
    return sql_check(sql, error);
}
