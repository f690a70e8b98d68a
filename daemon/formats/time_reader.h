/* Turns the times of one file or request into instants. What the text leaves open (the zone, the
 * order of day and month, which of a repeated hour) comes from the options or is refused. */
#pragma once

#include "daemon/formats/date_text.h"
#include "daemon/formats/table_options.h"

struct time_reader {
    /* Optional: shows the rest of the file's times to time_reader_learn until that returns TRUE. */
    void (*look_ahead)(struct time_reader *reader, void *context);
    void *context;

    int64_t time_of_day_us; /* given to a local midnight; the caller may set it */
    gboolean midnight;      /* the latest time was one, as spreadsheets write a date */
    gboolean date_alone;    /* and was written as a date */

    GTimeZone *zone; /* the header's, or else the option's; or NULL */
    GTimeZone *option_zone;
    unsigned orders; /* the enum date_order values that every date so far allows */
    gboolean order_stated;
    int dotted_parts[3]; /* of the latest dotted date */
    int repeated_hour;
    int64_t unit_ns;
    gboolean excel_days;
    GHashTable *series; /* name to its latest time, to resolve a repeated hour by row order */
    int64_t steady_day; /* a local day near which the zone's offset does not change */
    int steady_offset;
};

gboolean time_reader_init(struct time_reader *reader, const struct table_options *options,
                          GError **error);
void time_reader_clear(struct time_reader *reader);

typedef struct time_reader time_reader_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(time_reader_auto, time_reader_clear)

/* Takes the zone that a header states, as "Time (UTC)" does, in place of the option's. FALSE if it
 * states none, and then the option's holds. */
gboolean time_reader_take_header(struct time_reader *reader, const char *header);

/* `asset` and `tag` name the series of rows that the time belongs to. */
gboolean time_reader_read(struct time_reader *reader, const char *text, const char *asset,
                          const char *tag, int64_t *microseconds, GError **error);

/* Narrows the order of day and month by a date such as 13/11/2024. TRUE once it is settled. */
gboolean time_reader_learn(struct time_reader *reader, const char *text);
