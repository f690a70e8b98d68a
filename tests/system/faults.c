/* Preloaded into the daemon by tests, to make its disk misbehave. A fault lasts while a file of its
 * name exists in the directory $RULD_FAULTS. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool is_on(const char *fault)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("RULD_FAULTS"), fault);
    return access(path, F_OK) == 0;
}

static int sync_through(const char *name, int file)
{
    while (is_on("sync-stalls"))
        usleep(1000);
    if (is_on("sync-fails")) {
        errno = EIO;
        return -1;
    }
    return ((int (*)(int))dlsym(RTLD_NEXT, name))(file);
}

int fsync(int fd)
{
    return sync_through("fsync", fd);
}

int fdatasync(int fd)
{
    return sync_through("fdatasync", fd);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    if (is_on("disk-full")) {
        errno = ENOSPC;
        return -1;
    }
    return ((ssize_t(*)(int, const void *, size_t, off64_t))dlsym(RTLD_NEXT, "pwrite64"))(
        fd, buf, n, offset);
}

int statvfs(const char *file, struct statvfs *buf)
{
    const int status =
        ((int (*)(const char *, struct statvfs *))dlsym(RTLD_NEXT, "statvfs"))(file, buf);
    if (is_on("little-room"))
        buf->f_bavail = 1;
    return status;
}
