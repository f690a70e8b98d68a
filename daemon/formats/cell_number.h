/* Numbers as spreadsheets spell them: 1,234.5 and 1.234,5 and (12) and 61.5 °C. */
#pragma once

#include <glib.h>

/* Reads the whole cell with `mark` as its decimal mark. `unit` is set to what follows the number,
 * which is mostly nothing. */
gboolean cell_number_read(const char *written, char mark, double *value, const char **unit);

/* The only decimal mark with which the cell is a number; or 0 if it is one with both or neither. */
char cell_number_mark(const char *cell);

/* "true" and "false", in any letter case, as 1 and 0. */
gboolean cell_number_boolean(const char *cell, double *value);
