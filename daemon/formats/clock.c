#include "daemon/formats/clock.h"

#include <inttypes.h>
#include <time.h>

#include "daemon/error.h"
#include "daemon/formats/date_text.h"
#include "daemon/formats/number.h"
#include "daemon/limits.h"

#define FIRST_TIME (INT64_C(-30610224000) * MICROSECONDS_PER_SECOND)
#define END_OF_TIME (INT64_C(253402300800) * MICROSECONDS_PER_SECOND)
#define SECOND_NS INT64_C(1000000000)

static char *write_digits(char *at, int number, int width, char after)
{
    for (int i = width - 1; i >= 0; i--, number /= 10)
        at[i] = (char)('0' + number % 10);
    at[width] = after;
    return at + width + 1;
}

void clock_to_text(enum clock_kind kind, int64_t clock, char text[CLOCK_TEXT_SIZE])
{
    if (kind == CLOCK_CYCLE) {
        g_snprintf(text, CLOCK_TEXT_SIZE, "%" PRId64, clock);
        return;
    }
    const int64_t since_first = CLAMP(clock, FIRST_TIME, END_OF_TIME - 1) - FIRST_TIME;
    const time_t seconds = (since_first / MICROSECONDS_PER_SECOND) + FIRST_TIME / 1000000;
    const int fraction = (int)(since_first % MICROSECONDS_PER_SECOND);
    struct tm parts;
    gmtime_r(&seconds, &parts);
    char *at = write_digits(text, parts.tm_year + 1900, 4, '-');
    at = write_digits(at, parts.tm_mon + 1, 2, '-');
    at = write_digits(at, parts.tm_mday, 2, 'T');
    at = write_digits(at, parts.tm_hour, 2, ':');
    at = write_digits(at, parts.tm_min, 2, ':');
    at = write_digits(at, parts.tm_sec, 2, fraction ? '.' : 'Z');
    if (fraction % 1000)
        at = write_digits(at, fraction, 6, 'Z');
    else if (fraction)
        at = write_digits(at, fraction / 1000, 3, 'Z');
    *at = '\0';
}

json_t *clock_to_json(enum clock_kind kind, int64_t clock)
{
    if (kind == CLOCK_CYCLE)
        return json_integer(clock);
    char text[CLOCK_TEXT_SIZE];
    clock_to_text(kind, clock, text);
    return json_string(text);
}

gboolean clock_is_time(int64_t microseconds)
{
    return microseconds >= FIRST_TIME && microseconds < END_OF_TIME;
}

gboolean clock_is_recent(int64_t microseconds)
{
    return microseconds >= INT64_C(631152000) * MICROSECONDS_PER_SECOND &&
           microseconds < INT64_C(7258118400) * MICROSECONDS_PER_SECOND;
}

int64_t clock_unit_ns(const char *unit)
{
    static const struct {
        const char *spellings[5];
        int64_t ns;
    } units[] = {
        {{"ns", "n"}, 1},
        {{"us", "u", "µs", "µ"}, 1000},
        {{"ms"}, 1000000},
        {{"s", "sec", "second", "seconds"}, SECOND_NS},
        {{"m", "min", "minute", "minutes"}, 60 * SECOND_NS},
        {{"h", "hour", "hours"}, 3600 * SECOND_NS},
        {{"d", "day", "days"}, 86400 * SECOND_NS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_strv_contains(units[i].spellings, unit))
            return units[i].ns;
    return 0;
}

gboolean clock_from_epoch(const char *text, int64_t unit_ns, int64_t *microseconds)
{
    double number;
    const char *end = number_scan(text, strchr(text, ',') ? ',' : '.', &number);
    if (!end || *end)
        return FALSE;
    const double size = fabs(number);
    if (unit_ns == 0)
        unit_ns = size < 1e11 ? SECOND_NS : size < 1e14 ? 1000000 : size < 1e17 ? 1000 : 1;
    const double rough_us = number * ((double)unit_ns / 1000);
    if (!(size < 9.2e18 && fabs(rough_us) < 1e18))
        return FALSE;
    /* A double cannot hold a count of nanoseconds, so whole numbers are read as such. */
    char *rest;
    const int64_t whole = g_ascii_strtoll(text, &rest, 10);
    if (*rest)
        *microseconds = llround(rough_us);
    else
        *microseconds = unit_ns < 1000 ? whole / 1000 : whole * (unit_ns / 1000);
    return clock_is_time(*microseconds);
}

gboolean clock_cycle_from_number(double number, int64_t *cycle, GError **error)
{
    if (!(number >= 0 && number <= (double)LIMIT_CYCLE) || number != floor(number))
        return fail(error, RULD_ERROR_INVALID,
                    "\"cycle\" must be a whole number from 0 to %" PRId64, LIMIT_CYCLE);
    *cycle = (int64_t)number;
    return TRUE;
}

gboolean clock_run_from_number(double number, uint32_t *run, GError **error)
{
    if (!(number >= 0 && number <= LIMIT_RUN) || number != floor(number))
        return fail(error, RULD_ERROR_INVALID, "\"run\" must be a whole number from 0 to %d",
                    LIMIT_RUN);
    *run = (uint32_t)number;
    return TRUE;
}

static gboolean time_from_text(const char *text, int64_t *clock)
{
    if (clock_from_epoch(text, 0, clock))
        return TRUE;
    char repaired[64];
    if (g_strlcpy(repaired, text, sizeof repaired) >= sizeof repaired)
        return FALSE;
    char *space = strrchr(repaired, ' ');
    if (space && g_ascii_isdigit(space[1]) && memchr(repaired, ':', (size_t)(space - repaired)))
        *space = '+';
    struct date_text date;
    if (!date_text_parse(repaired, &date) || date.orders != DATE_YEAR_FIRST || date.open ||
        !date.has_offset)
        return FALSE;
    *clock =
        date_text_local_us(&date, DATE_YEAR_FIRST) - date.offset_seconds * MICROSECONDS_PER_SECOND;
    return clock_is_time(*clock);
}

gboolean clock_from_text(enum clock_kind kind, const char *text, int64_t *clock, GError **error)
{
    if (kind == CLOCK_CYCLE) {
        double number;
        const char *end = number_scan(text, '.', &number);
        return clock_cycle_from_number(end && !*end ? number : NAN, clock, error);
    }
    return time_from_text(text, clock) ||
           fail(error, RULD_ERROR_INVALID,
                "\"time\" must state its offset, as 2024-11-03T04:00:00Z and "
                "2024-11-03T05:00:00+01:00 do, or be an epoch number");
}

gboolean clock_from_json(enum clock_kind kind, const json_t *value, int64_t *clock, GError **error)
{
    char text[CLOCK_TEXT_SIZE];
    return clock_from_text(kind, json_scalar_text(value, text) ?: "", clock, error);
}

const char *json_scalar_text(const json_t *value, char buffer[CLOCK_TEXT_SIZE])
{
    if (json_is_integer(value))
        g_snprintf(buffer, CLOCK_TEXT_SIZE, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        g_ascii_formatd(buffer, CLOCK_TEXT_SIZE, "%.17g", json_real_value(value));
    else
        return json_string_value(value);
    return buffer;
}
