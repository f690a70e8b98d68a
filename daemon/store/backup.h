/* Whole copies of the database, for commands that run beside the daemon or in its absence. */
#pragma once

#include <glib.h>

/* Writes one consistent file, whether or not a daemon is running. It only reads the database, so it
 * never checkpoints. The file appears whole or not at all. */
gboolean store_backup(const char *directory, const char *file, GError **error);

/* Checks the file and makes it the directory's database. One that is there already is refused or,
 * with `replace`, kept under another name, which `kept` receives. */
gboolean store_restore(const char *file, const char *directory, gboolean replace, char **kept,
                       GError **error);
