#include "daemon/store/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "daemon/error.h"

char *directory_database(const char *directory)
{
    return g_build_filename(directory, "ruld.db", NULL);
}

/* On the directory, because closing the database outside SQLite would drop SQLite's own locks. */
int directory_lock(const char *directory, GError **error)
{
    const int lock = g_mkdir_with_parents(directory, 0700) == 0
                         ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                         : -1;
    if (lock < 0) {
        g_set_error(error, RULD_ERROR, RULD_ERROR_FAILED, "cannot use the data directory %s: %s",
                    directory, g_strerror(errno));
        return -1;
    }
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        return lock;
    close(lock);
    g_set_error(error, RULD_ERROR, RULD_ERROR_CONFLICT,
                "another ruld is using the data directory %s; stop it, or choose another",
                directory);
    return -1;
}
