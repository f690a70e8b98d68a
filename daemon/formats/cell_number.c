#include "daemon/formats/cell_number.h"

#include <string.h>

#include "daemon/formats/number.h"

#define DIGITS "0123456789"
#define LONGEST_NUMBER 400

/* The length of whichever of the NULL-terminated `choices` begins the text; or 0. */
static size_t prefix_length(const char *text, const char *const choices[])
{
    for (; *choices; choices++)
        if (g_str_has_prefix(text, *choices))
            return strlen(*choices);
    return 0;
}

/* Copies the digits before the decimal mark, without the marks that group them in threes. */
static const char *copy_whole_part(const char *at, char mark, char **to)
{
    const char *const group_marks[] = {
        mark == '.' ? "," : ".", " ", "'", "\u2019", "\u00a0", "\u202f", "\u2009", NULL};
    size_t digits = strspn(at, DIGITS);
    const gboolean may_group = digits >= 1 && digits <= 3 && *at != '0';
    for (;;) {
        *to = mempcpy(*to, at, digits);
        at += digits;
        const size_t gap = may_group ? prefix_length(at, group_marks) : 0;
        if (!gap || (digits = strspn(at + gap, DIGITS)) != 3)
            return at;
        at += gap;
    }
}

static gboolean find_unit(const char *rest, const char **unit)
{
    static const char *const spaces[] = {" ", "\u00a0", "\u202f", NULL};
    const size_t space = prefix_length(rest, spaces);
    *unit = rest + space;
    if (!*rest || **unit == '%' || g_str_has_prefix(*unit, "°"))
        return TRUE;
    return space && strlen(*unit) <= 12 && !strchr(*unit, ' ') &&
           (g_ascii_isalpha(**unit) || (guchar) * *unit >= 0x80);
}

/* Copies the text, with the digits and signs of East Asian keyboards as ASCII. */
static void copy_narrow(const char *text, char *to)
{
    while (*text) {
        const gboolean wide = text[0] == '\xef' && text[1] == '\xbc' && (guchar)text[2] >= 0x8b &&
                              (guchar)text[2] <= 0x99;
        *to++ = wide ? (char)(text[2] - '\x8b' + '+') : *text;
        text += wide ? 3 : 1;
    }
    *to = '\0';
}

gboolean cell_number_read(const char *written, char mark, double *value, const char **unit)
{
    static const char *const minus_signs[] = {"-", "\u2212", "\u2013", "(", NULL};
    if (strlen(written) >= LONGEST_NUMBER)
        return FALSE;
    char cell[LONGEST_NUMBER] = "";
    copy_narrow(written, cell);
    const size_t minus = prefix_length(cell, minus_signs);
    char plain[LONGEST_NUMBER], *to = plain;
    const char *rest = copy_whole_part(cell + minus + (*cell == '+'), mark, &to);
    memcpy(to, rest, strlen(rest) + 1);
    const char *end = *plain == '-' || *plain == '+' ? NULL : number_scan(plain, mark, value);
    if (!end)
        return FALSE;
    rest += end - to;
    if (*cell == '(' && *rest++ != ')')
        return FALSE;
    const gboolean trailing_minus = !minus && g_str_equal(rest, "-");
    if (minus || trailing_minus)
        *value = -*value;
    return find_unit(written + strlen(written) - strlen(rest + trailing_minus), unit);
}

char cell_number_mark(const char *cell)
{
    double value;
    const char *unit;
    const gboolean point = cell_number_read(cell, '.', &value, &unit);
    if (point == cell_number_read(cell, ',', &value, &unit))
        return 0;
    return point ? '.' : ',';
}

gboolean cell_number_boolean(const char *cell, double *value)
{
    *value = g_ascii_strcasecmp(cell, "true") == 0;
    return *value || g_ascii_strcasecmp(cell, "false") == 0;
}
