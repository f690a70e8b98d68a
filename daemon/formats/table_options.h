/* What a user can say about a table. One list of options serves the command line and the query
 * string of a request. A zeroed struct holds the defaults; NULL means "not said". */
#pragma once

#include <glib.h>

struct table_options {
    /* TABLE_OPTIONS_TEXT: how the text is written. */
    char *encoding;
    char *separator;
    char *decimal;

    /* TABLE_OPTIONS_READINGS: what the columns mean. */
    char *asset_column;
    char *asset; /* of every row */
    gboolean asset_per_file;
    char *asset_case;
    char *time_column;
    char *date_column;
    char *cycle_column;
    gboolean count_rows;
    char *tag_column;
    char *value_column;
    char *quality_column;
    char **good_qualities;
    char *condition_column;
    char *map; /* the tag map's path */
    char **ignore;
    char **where;
    char *zone;
    char *date_order;
    char *repeated_hour;
    char *time_unit;

    /* TABLE_OPTIONS_DISCOVERY: for table_discover. */
    char *step;
    char *settings; /* the path of a fleet's settings in JSON */

    /* TABLE_OPTIONS_EVENTS: logs of events, and how to read them. */
    char **events;
    char **failures;
    char **replacements;
    char *kind;
    char *kind_column;
    char **kind_words;
    char **event_where;
    char *events_until;
    char *event_time_of_day;
    char *event_asset_column;
    char *event_time_column;
    char *id_column;
    char *note_column;

    /* Set by table_options_from_query. The table is a request's body, so a column that is no sensor
     * and a missing clock are mistakes, and messages spell options as query parameters. */
    gboolean request;
};

enum table_option_set {
    TABLE_OPTIONS_TEXT = 1,
    TABLE_OPTIONS_READINGS = 2,
    TABLE_OPTIONS_DISCOVERY = 4,
    TABLE_OPTIONS_EVENTS = 8,
};

/* Adds the options of those sets, or'ed together, to a command line. */
void table_options_add(GOptionContext *context, struct table_options *options, unsigned sets);

/* Takes the options from a query, name to value, which may be NULL. */
gboolean table_options_from_query(struct table_options *options, GHashTable *query, GError **error);

void table_options_clear(struct table_options *options);

typedef struct table_options table_options_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(table_options_auto, table_options_clear)

static inline gboolean table_options_name_events(const struct table_options *options)
{
    return options->events || options->failures || options->replacements;
}

/* The items, in lower case, of an option that may be repeated and may list several between commas.
 * Free them with g_strfreev. */
char **table_option_items(char **values);

/* The place of an option's value among the NULL-terminated `choices`; -1 if `value` is NULL. */
gboolean table_option_choose(const char *option, const char *value, const char *const choices[],
                             int *place, GError **error);

/* Makes a reader's message fit to show: valid UTF-8, and for a request with each "--zone UTC"
 * spelled "?zone=UTC". Does nothing if no error is set. */
void table_options_finish_error(const struct table_options *options, GError **error);
