/* Brings a database to this version's schema, through the numbered files in migrations/. */
#pragma once

#include "daemon/store/sql.h"

/* How many migrations it has had. Refuses, with -1, another program's database and one that a newer
 * ruld has migrated. */
int migrate_version(struct sql *sql, GError **error);

gboolean migrate(struct sql *sql, GError **error);
