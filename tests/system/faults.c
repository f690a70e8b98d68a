/* Preloaded into the daemon by tests, to make its disk or BLAS misbehave. A fault lasts while a
 * file of its name exists in the directory $RULD_FAULTS. */
#include <cblas.h>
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

int fdatasync(int fildes)
{
    return sync_through("fdatasync", fildes);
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

void cblas_sgemv(enum CBLAS_ORDER order, enum CBLAS_TRANSPOSE trans, blasint m, blasint n,
                 float alpha, const float *a, blasint lda, const float *x, blasint incx, float beta,
                 float *y, blasint incy)
{
    ((__typeof__(cblas_sgemv) *)dlsym(RTLD_NEXT, "cblas_sgemv"))(order, trans, m, n, alpha, a, lda,
                                                                 x, incx, beta, y, incy);
    if (is_on("wrong-products"))
        y[n - 1] += 1;
}
