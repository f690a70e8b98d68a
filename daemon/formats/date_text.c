#include "daemon/formats/date_text.h"

#include <string.h>

#include "core/rul/reading.h"

static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                     "june",     "july",     "august", "september", "october",
                                     "november", "december", NULL};
static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday",    NULL};

struct scanner {
    const char *at;
    struct date_text *date;
    int count;     /* of the date's parts so far */
    int widths[3]; /* their digits; 0 for a month's name */
    int hour;
};

/* Reads up to `most` digits; -1 if there are none. */
static int take_digits(struct scanner *scanner, int most)
{
    if (!g_ascii_isdigit(*scanner->at))
        return -1;
    int number = 0;
    for (; most > 0 && g_ascii_isdigit(*scanner->at); most--)
        number = number * 10 + (*scanner->at++ - '0');
    return number;
}

static gboolean take(struct scanner *scanner, char expected)
{
    const gboolean found = *scanner->at == expected;
    scanner->at += found;
    return found;
}

static gboolean add_part(struct scanner *scanner, int number, int width)
{
    if (scanner->count == 3)
        return FALSE;
    scanner->date->parts[scanner->count] = number;
    scanner->widths[scanner->count++] = width;
    return TRUE;
}

/* 04:00, 04:00:00.125, 04.00.00 or 040000. */
static gboolean scan_time(struct scanner *scanner)
{
    const int hour = take_digits(scanner, 2);
    const char mark = *scanner->at == '.' ? '.' : ':';
    take(scanner, mark);
    const char *minutes = scanner->at;
    const int minute = take_digits(scanner, 2);
    if (scanner->at - minutes != 2 || scanner->date->has_time)
        return FALSE;
    int second = 0;
    int64_t fraction = 0;
    if (take(scanner, mark) || g_ascii_isdigit(*scanner->at)) {
        second = take_digits(scanner, 2);
        if ((*scanner->at == '.' || *scanner->at == ',') && g_ascii_isdigit(scanner->at[1]))
            for (int64_t unit = 100000; g_ascii_isdigit(*++scanner->at); unit /= 10)
                fraction += (*scanner->at - '0') * unit;
    }
    scanner->hour = hour;
    scanner->date->has_time = TRUE;
    scanner->date->time_us =
        (hour * 3600 + minute * 60 + second) * MICROSECONDS_PER_SECOND + fraction;
    return minute < 60 && second >= 0 && second <= 60 && !g_ascii_isdigit(*scanner->at) &&
           (hour < 24 || (hour == 24 && minute + second + fraction == 0));
}

static gboolean scan_offset(struct scanner *scanner)
{
    const int sign = *scanner->at++ == '-' ? -1 : 1;
    const int hours = take_digits(scanner, 2);
    take(scanner, ':');
    const int minutes = take_digits(scanner, 2);
    scanner->date->has_offset = TRUE;
    scanner->date->offset_seconds = sign * (hours * 3600 + MAX(minutes, 0) * 60);
    return hours >= 0 && hours < 24 && minutes < 60;
}

static gboolean scan_number(struct scanner *scanner)
{
    int width = 0;
    while (width < 16 && g_ascii_isdigit(scanner->at[width]))
        width++;
    if (scanner->count == 3 || scanner->at[width] == ':')
        return scan_time(scanner);
    if (scanner->count == 0 && (width == 8 || width == 12 || width == 14))
        return add_part(scanner, take_digits(scanner, 4), 4) &&
               add_part(scanner, take_digits(scanner, 2), 2) &&
               add_part(scanner, take_digits(scanner, 2), 2);
    if (width == 3 || width > 4)
        return FALSE;
    scanner->date->dotted |= scanner->count == 0 && scanner->at[width] == '.';
    return add_part(scanner, take_digits(scanner, 4), width);
}

/* The place from 1 of the name that the word spells or shortens; or 0. */
static int find_name(const char *const names[], const char *word, size_t length)
{
    for (int i = 0; length >= 3 && names[i]; i++)
        if (g_ascii_strncasecmp(names[i], word, length) == 0)
            return i + 1;
    return 0;
}

static gboolean is_word(const char *word, size_t length, const char *expected)
{
    return strlen(expected) == length && g_ascii_strncasecmp(word, expected, length) == 0;
}

static gboolean scan_word(struct scanner *scanner)
{
    struct date_text *date = scanner->date;
    const char *word = scanner->at;
    while (g_ascii_isalpha(*scanner->at))
        scanner->at++;
    const size_t length = (size_t)(scanner->at - word);
    if (!date->has_time) {
        static const char *const fillers[] = {"t", "at", "st", "nd", "rd", "th"};
        for (size_t i = 0; i < G_N_ELEMENTS(fillers); i++)
            if (is_word(word, length, fillers[i]))
                return TRUE;
    } else if (is_word(word, length, "z") || is_word(word, length, "utc") ||
               is_word(word, length, "gmt")) {
        date->has_offset = TRUE;
        return TRUE;
    } else if (is_word(word, length, "am") || is_word(word, length, "pm")) {
        const int hour = scanner->hour % 12 + (g_ascii_tolower(*word) == 'p' ? 12 : 0);
        date->time_us += (hour - scanner->hour) * 3600 * MICROSECONDS_PER_SECOND;
        return scanner->hour <= 12;
    }
    const int month = find_name(months, word, length);
    if (month)
        return add_part(scanner, month, 0);
    if (find_name(weekdays, word, length))
        return TRUE;
    if (!date->has_time || *date->abbreviation || length >= sizeof date->abbreviation)
        return FALSE;
    memcpy(date->abbreviation, word, length);
    return TRUE;
}

static gboolean scan(struct scanner *scanner)
{
    for (gboolean fine = TRUE; *scanner->at;) {
        const char next = *scanner->at;
        if (g_ascii_isdigit(next))
            fine = scan_number(scanner);
        else if (g_ascii_isalpha(next))
            fine = scan_word(scanner);
        else if ((next == '+' || next == '-') && scanner->date->has_time)
            fine = scan_offset(scanner);
        else if ((next == '[' || next == '(') && scanner->date->has_offset)
            return TRUE; /* the zone's name, after its offset */
        else if (strchr("-/., _", next))
            scanner->at++;
        else if (g_unichar_isspace(g_utf8_get_char_validated(scanner->at, -1)))
            scanner->at = g_utf8_next_char(scanner->at);
        else
            return FALSE;
        if (!fine)
            return FALSE;
    }
    return TRUE;
}

/* Which of the parts are the year, the month and the day. */
static const int *places(enum date_order order)
{
    static const int day_first[] = {2, 1, 0}, month_first[] = {2, 0, 1}, year_first[] = {0, 1, 2};
    return order == DATE_DAY_FIRST     ? day_first
           : order == DATE_MONTH_FIRST ? month_first
                                       : year_first;
}

static int full_year(int year)
{
    return year >= 100 ? year : year + (year < 70 ? 2000 : 1900);
}

static gboolean makes_date(const struct scanner *scanner, enum date_order order)
{
    const int *place = places(order), *parts = scanner->date->parts, *widths = scanner->widths;
    const int year = parts[place[0]];
    return (widths[place[0]] == 2 || year >= 1000) && widths[place[1]] <= 2 &&
           widths[place[2]] >= 1 && widths[place[2]] <= 2 &&
           g_date_valid_dmy((GDateDay)parts[place[2]], (GDateMonth)parts[place[1]],
                            (GDateYear)full_year(year));
}

gboolean date_text_parse(const char *text, struct date_text *date)
{
    *date = (struct date_text){0};
    struct scanner scanner = {.at = text, .date = date};
    if (!scan(&scanner) || scanner.count != 3)
        return FALSE;
    for (unsigned order = DATE_DAY_FIRST; order <= DATE_YEAR_FIRST; order *= 2)
        if (makes_date(&scanner, order))
            date->orders |= order;
    const gboolean named = scanner.widths[0] == 0 || scanner.widths[1] == 0;
    if (named && scanner.widths[0] != 4)
        date->orders &= ~(unsigned)DATE_YEAR_FIRST; /* 03-Nov-24 is always the third */
    date->open = !named && scanner.widths[0] != 4;
    return date->orders != 0;
}

int64_t date_text_local_us(const struct date_text *date, enum date_order order)
{
    const int *place = places(order);
    GDate day;
    g_date_clear(&day, 1);
    g_date_set_dmy(&day, (GDateDay)date->parts[place[2]], (GDateMonth)date->parts[place[1]],
                   (GDateYear)full_year(date->parts[place[0]]));
    const int64_t first_of_1970 = 719163;
    return (g_date_get_julian(&day) - first_of_1970) * 86400 * MICROSECONDS_PER_SECOND +
           date->time_us;
}

int64_t date_text_time_of_day_us(const char *text)
{
    const size_t width = strspn(text, "0123456789");
    if (width == 0 || width > 2 || text[width] != ':')
        return -1;
    struct date_text date = {0};
    struct scanner scanner = {.at = text, .date = &date};
    return scan(&scanner) && scanner.count == 0 ? date.time_us : -1;
}
