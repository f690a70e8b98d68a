/* The data directory's files, for store/ alone. */
#pragma once

#include <glib.h>

char *directory_database(const char *directory);

/* Creates the directory if need be, and takes its lock. Returns the descriptor that holds it, or
 * -1. */
int directory_lock(const char *directory, GError **error);
