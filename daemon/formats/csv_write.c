#include "daemon/formats/csv_write.h"

#include <math.h>
#include <string.h>

#include "daemon/formats/number.h"

gboolean csv_needs_apostrophe(const char *text)
{
    text += strspn(text, "'");
    return *text && (strchr("=+-@\r", *text) || csv_space_length(text) ||
                     csv_space_length(g_utf8_prev_char(text + strlen(text))));
}

void csv_append_text(GString *line, const char *text)
{
    const gboolean quoted = text[strcspn(text, ",;|\"\t\r\n")] || g_str_has_suffix(text, " ");
    if (quoted)
        g_string_append_c(line, '"');
    if (csv_needs_apostrophe(text))
        g_string_append_c(line, '\'');
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, *at);
    }
    if (quoted)
        g_string_append_c(line, '"');
}

void csv_append_float(GString *line, float value)
{
    char text[NUMBER_TEXT_SIZE];
    if (isfinite(value))
        g_string_append_len(line, text, (gssize)number_to_text(value, text));
}
