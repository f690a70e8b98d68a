/* Watches a table whose rows count as cycles for a column that rises as a clock does. */
#pragma once

#include "daemon/formats/sheet.h"

/* A zeroed struct watches nothing. */
struct rising {
    GArray *columns;      /* private */
    GHashTable *previous; /* asset to its latest number in each of those columns */
};

/* Call it for each column before the first row. */
void rising_watch(struct rising *rising, int column);
void rising_clear(struct rising *rising);

void rising_note_row(struct rising *rising, const struct sheet *sheet, const char *asset);

/* The first column that rose in nearly every row of each asset, or NO_COLUMN. */
int rising_column(const struct rising *rising);
