/* Brings a database to this version's schema, through the numbered files in migrations/. */
#pragma once

#include "daemon/store/sql.h"

/* Refuses another program's database, and one that a newer ruld has migrated. */
gboolean migrate(struct sql *sql, GError **error);
