/* Fields of the CSV that we write. The table reader gives back the same text and the same bits. */
#pragma once

#include <glib.h>

/* Quotes the text, which is UTF-8, if it needs that. Text that a spreadsheet would run as a formula
 * gets a leading apostrophe, which the table reader takes off again. */
void csv_append_text(GString *line, const char *text);

/* The shortest decimal that reads back as the same float; nothing for NaN or infinity. */
void csv_append_float(GString *line, float value);

/* How many bytes at `text` are a space of any kind, or a byte-order mark from joining files. */
static inline size_t csv_space_length(const char *text)
{
    if (*text == ' ' || *text == '\t')
        return 1;
    if ((guchar)*text < 0xc2)
        return 0;
    const gunichar character = g_utf8_get_char(text);
    const gboolean blank =
        g_unichar_isspace(character) || character == 0xfeff || character == 0x200b;
    return blank ? (size_t)(g_utf8_next_char(text) - text) : 0;
}

/* Whether the text is written behind an apostrophe: a formula, or text with a space at an end. */
gboolean csv_needs_apostrophe(const char *text);
