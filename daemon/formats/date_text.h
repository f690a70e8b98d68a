/* The spellings of a date and time, taken apart without deciding anything that they leave open. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum date_order {
    DATE_DAY_FIRST = 1,
    DATE_MONTH_FIRST = 2,
    DATE_YEAR_FIRST = 4,
    DATE_ANY_ORDER = 7,
};

struct date_text {
    int parts[3];    /* the date's numbers, as written */
    unsigned orders; /* the enum date_order values in which they make a date */
    gboolean open;   /* the spelling does not fix the order, as in 03/11/2024 */
    gboolean dotted;
    gboolean has_time;
    int64_t time_us; /* since midnight */
    gboolean has_offset;
    int offset_seconds;
    char abbreviation[8]; /* such as CET, or empty */
};

/* FALSE if the text is no date. */
gboolean date_text_parse(const char *text, struct date_text *date);

/* The microseconds since 1970 that a clock on the wall shows, in one of the date's orders. */
int64_t date_text_local_us(const struct date_text *date, enum date_order order);

/* The microseconds since midnight, if the text is a time of day alone, such as 04:00; or -1. */
int64_t date_text_time_of_day_us(const char *text);

static inline gboolean date_text_is_time_of_day(const char *text)
{
    return date_text_time_of_day_us(text) >= 0;
}
