#include "daemon/store/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/error.h"
#include "daemon/store/directory.h"
#include "daemon/store/migrate.h"

static gboolean fail_on(const char *path, GError **error)
{
    return fail(error, RULD_ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
}

static gboolean sync_path(const char *path, GError **error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const gboolean synced = (file >= 0 && fsync(file) == 0) || fail_on(path, error);
    if (file >= 0)
        close(file);
    return synced;
}

static gboolean check_source(struct sql *sql, gboolean thoroughly, GError **error)
{
    if (migrate_version(sql, error) < 0)
        return FALSE;
    const gboolean used = sql_number(sql, "PRAGMA user_version", "") != 0;
    const gboolean sound =
        !thoroughly ||
        sql_number(sql, "SELECT integrity_check = 'ok' FROM pragma_integrity_check", "");
    if (!sql_check(sql, error))
        return FALSE;
    return (used && sound) ||
           fail(error, RULD_ERROR_INVALID, used ? "it is damaged" : "it is empty");
}

/* A private, synced copy under a new name beside `destination`. A stepwise backup would start over
 * at each of the daemon's writes, so this is one statement. */
static char *copy_beside(const char *source, const char *destination, gboolean check,
                         GError **error)
{
    struct sql *sql = sql_open(source, SQLITE_OPEN_READONLY, error);
    if (!sql)
        return NULL;
    g_autofree char *copy = g_strconcat(destination, ".partial-XXXXXX", NULL);
    gboolean copied = check_source(sql, check, error);
    if (!copied)
        g_prefix_error(error, "cannot use %s: ", source);
    const int file = copied ? g_mkstemp_full(copy, O_RDWR | O_CLOEXEC, 0600) : -1;
    copied = copied && (file >= 0 || fail_on(destination, error));
    if (copied) {
        close(file);
        sql_run(sql, "VACUUM INTO ?", "t", copy);
        copied = sql_check(sql, error) && sync_path(copy, error);
        if (!copied)
            unlink(copy);
    }
    sql_close(sql);
    return copied ? g_steal_pointer(&copy) : NULL;
}

static gboolean put_in_place(const char *copy, const char *destination, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(destination);
    if (rename(copy, destination) == 0)
        return sync_path(folder, error);
    fail_on(destination, error);
    unlink(copy);
    return FALSE;
}

gboolean store_backup(const char *directory, const char *file, GError **error)
{
    g_autofree char *database = directory_database(directory);
    if (g_file_test(file, G_FILE_TEST_EXISTS))
        return fail(error, RULD_ERROR_CONFLICT, "%s exists; give the backup a new name", file);
    g_autofree char *copy = copy_beside(database, file, FALSE, error);
    return copy && put_in_place(copy, file, error);
}

/* With its log, which may hold its latest commits. */
static gboolean move_aside(const char *database, char **kept, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *suffix = g_date_time_format(now, ".before-%Y%m%dT%H%M%S.%fZ");
    *kept = g_strconcat(database, suffix, NULL);
    static const char *const parts[] = {"-wal", "-shm", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *from = g_strconcat(database, parts[i], NULL);
        g_autofree char *to = g_strconcat(*kept, parts[i], NULL);
        if (rename(from, to) != 0 && errno != ENOENT)
            return fail_on(to, error);
    }
    return TRUE;
}

static gboolean restore_into(const char *file, int directory, const char *database,
                             gboolean replace, char **kept, GError **error)
{
    const gboolean occupied = g_file_test(database, G_FILE_TEST_EXISTS);
    if (occupied && !replace)
        return fail(error, RULD_ERROR_CONFLICT, "%s exists; pass --replace to move it aside",
                    database);
    g_autofree char *copy = copy_beside(file, database, TRUE, error);
    if (!copy)
        return FALSE;
    /* Root restores on behalf of the service's user. A log left by itself would be applied to the
     * copy, so it goes aside in any case. */
    struct stat owner;
    const gboolean ready =
        (geteuid() != 0 ||
         (fstat(directory, &owner) == 0 && lchown(copy, owner.st_uid, owner.st_gid) == 0) ||
         fail_on(copy, error)) &&
        move_aside(database, kept, error);
    if (!occupied)
        g_clear_pointer(kept, g_free);
    if (!ready)
        unlink(copy);
    return ready && put_in_place(copy, database, error);
}

gboolean store_restore(const char *file, const char *directory, gboolean replace, char **kept,
                       GError **error)
{
    const int lock = directory_lock(directory, error);
    if (lock < 0)
        return FALSE;
    g_autofree char *database = directory_database(directory);
    const gboolean restored = restore_into(file, lock, database, replace, kept, error);
    close(lock);
    return restored;
}
