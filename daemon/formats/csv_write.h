/* Fields of the CSV that we write. The table reader gives back the same text and the same bits. */
#pragma once

#include <glib.h>

/* Quotes the text if it needs that. Text that a spreadsheet would run as a formula gets a leading
 * apostrophe, which the table reader takes off again. */
void csv_append_text(GString *line, const char *text);

/* The shortest decimal that reads back as the same float; nothing for NaN or infinity. */
void csv_append_float(GString *line, float value);

/* Whether the text is written behind an apostrophe: a formula, or text with a space at an end. */
gboolean csv_needs_apostrophe(const char *text);
