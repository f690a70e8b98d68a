/* Files that the build puts into the binary; the Makefile lists them. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *path;  /* as in the source tree, such as "migrations/0001_x.sql" */
    const char *bytes; /* followed by a NUL */
    size_t size;
};

/* Sorted by path, and ended by a row of zeros. */
extern const struct embedded_file embedded_files[];
