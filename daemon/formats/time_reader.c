#include "daemon/formats/time_reader.h"

#include <string.h>

#include "daemon/error.h"
#include "daemon/formats/clock.h"

#define EXCEL_DAYS_TO_1970 25569

enum repeated_hour {
    REPEATED_REFUSED = -1,
    REPEATED_ROW_ORDER,
    REPEATED_FIRST,
    REPEATED_SECOND,
};

struct series {
    int64_t latest;
    gboolean descending;
};

gboolean time_reader_init(struct time_reader *reader, const struct table_options *options,
                          GError **error)
{
    static const char *const orders[] = {"day-first", "month-first", "year-first", NULL};
    static const char *const choices[] = {"row-order", "first", "second", NULL};
    *reader = (struct time_reader){.steady_day = INT64_MIN};
    int order;
    if (!table_option_choose("date-order", options->date_order, orders, &order, error) ||
        !table_option_choose("repeated-hour", options->repeated_hour, choices,
                             &reader->repeated_hour, error))
        return FALSE;
    reader->order_stated = order >= 0;
    reader->orders = order >= 0 ? 1U << order : DATE_ANY_ORDER;
    if (reader->repeated_hour == REPEATED_ROW_ORDER)
        reader->series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (options->time_unit) {
        reader->excel_days = g_ascii_strcasecmp(options->time_unit, "excel") == 0;
        reader->unit_ns = clock_unit_ns(reader->excel_days ? "d" : options->time_unit);
        if (!reader->unit_ns)
            return fail(error, RULD_ERROR_INVALID,
                        "time-unit must be ns, us, ms, s, min, h, d or excel");
    }
    if (!options->zone)
        return TRUE;
    /* Only names and offsets: GLib would also open a path, and read "UTC+1" as west of Greenwich.
     */
    g_autofree char *zone =
        g_strdup(g_ascii_strcasecmp(options->zone, "utc") ? options->zone : "Z");
    g_strdelimit(zone, " ", '+');
    if (g_regex_match_simple("^([+-][0-9:]+|[A-Za-z]+(/[A-Za-z_-]+)*)$", zone, 0, 0))
        reader->option_zone = g_time_zone_new_identifier(zone);
    reader->zone = reader->option_zone ? g_time_zone_ref(reader->option_zone) : NULL;
    return reader->zone ||
           fail(error, RULD_ERROR_INVALID,
                "the zone \"%.60s\" is unknown; give one like UTC, Europe/Berlin or +01:00",
                options->zone);
}

void time_reader_clear(struct time_reader *reader)
{
    g_clear_pointer(&reader->zone, g_time_zone_unref);
    g_clear_pointer(&reader->option_zone, g_time_zone_unref);
    g_clear_pointer(&reader->series, g_hash_table_unref);
}

/* Abbreviations such as CET are left to the option: they do not say whether summer time applies. */
static GTimeZone *zone_of_header(const char *header)
{
    if (!strpbrk(header, "uUgG/"))
        return NULL; /* the usual case, which spares each request a regular expression */
    g_autoptr(GRegex) pattern = g_regex_new(
        "(?:(?i:utc|gmt) "
        "?(?:([+-])([0-9]{1,2})(?::?([0-9]{2}))?)?|([A-Z][a-z]+(?:/[A-Za-z_-]+)+))[])]?$",
        0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, header, 0, &match))
        return NULL;
    g_auto(GStrv) found = g_match_info_fetch_all(match);
    const guint count = g_strv_length(found);
    if (count == 1)
        return g_time_zone_new_utc();
    g_autofree char *name = count == 5 ? g_strdup(found[4])
                                       : g_strconcat(found[1], found[2][1] ? "" : "0", found[2],
                                                     count == 4 ? found[3] : "", NULL);
    return g_time_zone_new_identifier(name);
}

gboolean time_reader_take_header(struct time_reader *reader, const char *header)
{
    GTimeZone *stated = zone_of_header(header);
    g_clear_pointer(&reader->zone, g_time_zone_unref);
    reader->zone = stated ?: reader->option_zone ? g_time_zone_ref(reader->option_zone) : NULL;
    reader->steady_day = INT64_MIN;
    return stated != NULL;
}

static enum date_order first_order(unsigned orders)
{
    return orders & -orders;
}

static gboolean orders_agree(const struct date_text *date, unsigned orders)
{
    for (unsigned rest = orders & (orders - 1); rest; rest &= rest - 1)
        if (date_text_local_us(date, first_order(rest)) !=
            date_text_local_us(date, first_order(orders)))
            return FALSE;
    return TRUE;
}

gboolean time_reader_learn(struct time_reader *reader, const char *text)
{
    struct date_text date;
    if (date_text_parse(text, &date) && date.open && !date.dotted && (date.orders & reader->orders))
        reader->orders &= date.orders;
    return reader->orders == first_order(reader->orders);
}

/* 24.11.04 after 24.11.03 is more likely the next day than the same day of the next year. */
static gboolean seems_year_first(struct time_reader *reader, const struct date_text *date)
{
    int *before = reader->dotted_parts;
    const gboolean seems = (date->orders & DATE_YEAR_FIRST) && date->parts[0] == before[0] &&
                           date->parts[1] == before[1] && date->parts[2] != before[2];
    memcpy(before, date->parts, sizeof date->parts);
    return seems;
}

static gboolean read_local(struct time_reader *reader, const char *text,
                           const struct date_text *date, int64_t *local, GError **error)
{
    unsigned orders = date->orders;
    if (date->open && date->dotted && !reader->order_stated) {
        orders &= DATE_DAY_FIRST;
        if (!orders)
            return fail(error, RULD_ERROR_INVALID,
                        "dotted dates are read as day.month.year, which \"%.60s\" is not; say "
                        "--date-order month-first or --date-order year-first",
                        text);
        if (seems_year_first(reader, date))
            return fail(error, RULD_ERROR_INVALID,
                        "\"%.60s\" may begin with its day or with its year; say --date-order "
                        "day-first or --date-order year-first",
                        text);
    } else if (date->open) {
        if (!orders_agree(date, orders & reader->orders) && reader->look_ahead) {
            time_reader_learn(reader, text);
            reader->look_ahead(reader, reader->context);
        }
        orders = reader->orders &= orders;
    }
    if (!orders)
        return fail(error, RULD_ERROR_INVALID,
                    "\"%.60s\" is no date with day and month in the order of the others; check it, "
                    "or say --date-order day-first or --date-order month-first",
                    text);
    if (!orders_agree(date, orders))
        return fail(error, RULD_ERROR_INVALID,
                    "\"%.60s\" does not show which number is the day and which the month; say "
                    "--date-order day-first or --date-order month-first%s",
                    text, orders & DATE_YEAR_FIRST ? " or --date-order year-first" : "");
    *local = date_text_local_us(date, first_order(orders));
    return TRUE;
}

static int interval_at(GTimeZone *zone, int64_t seconds)
{
    return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, seconds);
}

/* The instants, earliest first, at which the zone's clocks show `local`: none, one or two. */
static size_t find_instants(struct time_reader *reader, int64_t local, const char *abbreviation,
                            int64_t instants[2])
{
    const int64_t day = local / DAY_US;
    if (day == reader->steady_day && !*abbreviation) {
        instants[0] = local - reader->steady_offset * MICROSECONDS_PER_SECOND;
        return 1;
    }
    const int first = interval_at(reader->zone, (day - 2) * DAY_SECONDS);
    const int last = interval_at(reader->zone, (day + 2) * DAY_SECONDS);
    size_t count = 0;
    for (int interval = first; interval <= last && count < 2; interval++) {
        const int offset = g_time_zone_get_offset(reader->zone, interval);
        const char *name = g_time_zone_get_abbreviation(reader->zone, interval);
        if (interval_at(reader->zone, local / MICROSECONDS_PER_SECOND - offset) == interval &&
            (!*abbreviation || g_ascii_strcasecmp(abbreviation, name) == 0))
            instants[count++] = local - offset * MICROSECONDS_PER_SECOND;
        if (first == last) {
            reader->steady_day = day;
            reader->steady_offset = offset;
        }
    }
    return count;
}

/* Of one or two instants, the one that carries on a series, which may run in either direction. */
static int64_t follow_series(struct time_reader *reader, const char *asset, const char *tag,
                             int64_t early, int64_t late)
{
    g_autofree char *name = g_strconcat(asset, "\n", tag, NULL);
    struct series *series = g_hash_table_lookup(reader->series, name);
    if (!series) {
        series = g_new(struct series, 1);
        *series = (struct series){.latest = INT64_MIN};
        g_hash_table_insert(reader->series, g_steal_pointer(&name), series);
    }
    if (series->latest > late || series->latest < early - (late - early))
        series->descending = series->latest > late;
    if (series->descending)
        series->latest = late < series->latest ? late : early;
    else
        series->latest = early > series->latest ? early : late;
    return series->latest;
}

static gboolean place_in_zone(struct time_reader *reader, const char *text, int64_t local,
                              const char *abbreviation, const char *asset, const char *tag,
                              int64_t *microseconds, GError **error)
{
    if (!reader->zone)
        return fail(error, RULD_ERROR_INVALID,
                    "the time \"%.60s\" has no offset from UTC; give its zone, as in --zone UTC or "
                    "--zone Europe/Berlin",
                    text);
    int64_t instants[2];
    const size_t count = find_instants(reader, local, abbreviation, instants);
    if (count == 0)
        return fail(error, RULD_ERROR_INVALID,
                    "clocks in %s never showed \"%.60s\"; if the source keeps one offset all year, "
                    "give that, as in --zone +01:00",
                    g_time_zone_get_identifier(reader->zone), text);
    if (count == 2 && reader->repeated_hour == REPEATED_REFUSED)
        return fail(error, RULD_ERROR_INVALID,
                    "\"%.60s\" happens twice in %s, when the clocks go back; say --repeated-hour "
                    "row-order (or first, or second)",
                    text, g_time_zone_get_identifier(reader->zone));
    if (reader->series)
        *microseconds = follow_series(reader, asset, tag, instants[0], instants[count - 1]);
    else
        *microseconds = instants[reader->repeated_hour == REPEATED_SECOND ? count - 1 : 0];
    return TRUE;
}

gboolean time_reader_read(struct time_reader *reader, const char *text, const char *asset,
                          const char *tag, int64_t *microseconds, GError **error)
{
    const gboolean number = clock_from_epoch(text, reader->unit_ns, microseconds);
    reader->date_alone = reader->midnight = FALSE;
    if (number && reader->excel_days) {
        /* A day count carries about a microsecond of rounding. */
        int64_t local = (*microseconds + 500) / 1000 * 1000 - EXCEL_DAYS_TO_1970 * DAY_US;
        reader->date_alone = reader->midnight = local % DAY_US == 0;
        local += reader->date_alone ? reader->time_of_day_us : 0;
        return place_in_zone(reader, text, local, "", asset, tag, microseconds, error);
    }
    if (number && (reader->unit_ns || clock_is_recent(*microseconds)))
        return TRUE;
    struct date_text date;
    if (!date_text_parse(text, &date)) {
        if (number)
            return fail(error, RULD_ERROR_INVALID,
                        "the time %.60s is no recent epoch; say what it counts, as in --time-unit "
                        "s or --time-unit excel",
                        text);
        return fail(error, RULD_ERROR_INVALID,
                    "\"%.60s\" is not a time; one looks like 2024-11-03T04:00:00Z", text);
    }
    int64_t local;
    if (!read_local(reader, text, &date, &local, error))
        return FALSE;
    reader->date_alone = !date.has_time;
    reader->midnight = reader->date_alone || (!date.has_offset && local % DAY_US == 0);
    local += reader->midnight ? reader->time_of_day_us : 0;
    if (date.has_offset)
        *microseconds = local - date.offset_seconds * MICROSECONDS_PER_SECOND;
    else if (!place_in_zone(reader, text, local, date.abbreviation, asset, tag, microseconds,
                            error))
        return FALSE;
    return clock_is_time(*microseconds) ||
           fail(error, RULD_ERROR_INVALID, "\"%.60s\" is outside the years 1000 to 9999", text);
}
