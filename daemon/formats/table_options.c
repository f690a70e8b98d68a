#include "daemon/formats/table_options.h"

#include <stddef.h>
#include <string.h>

#include "daemon/error.h"

#define TEXT TABLE_OPTIONS_TEXT
#define READINGS TABLE_OPTIONS_READINGS
#define DISCOVERY TABLE_OPTIONS_DISCOVERY
#define EVENTS TABLE_OPTIONS_EVENTS
#define IN_QUERY 256 /* never an option that names a file, or that makes a resend differ */

#define WORD(field) offsetof(struct table_options, field), G_OPTION_ARG_STRING
#define LIST(field) offsetof(struct table_options, field), G_OPTION_ARG_STRING_ARRAY
#define FLAG(field) offsetof(struct table_options, field), G_OPTION_ARG_NONE
#define PATH(field) offsetof(struct table_options, field), G_OPTION_ARG_FILENAME
#define PATHS(field) offsetof(struct table_options, field), G_OPTION_ARG_FILENAME_ARRAY

static const struct option {
    const char *name;
    size_t offset;
    GOptionArg type;
    unsigned sets;
    const char *argument;
    const char *help;
} all[] = {
    {"asset-column", WORD(asset_column), READINGS | IN_QUERY, "COLUMN",
     "The column that names the asset"},
    {"asset", WORD(asset), READINGS | IN_QUERY, "NAME", "The asset of a table without that column"},
    {"asset-per-file", FLAG(asset_per_file), READINGS, NULL, "Each file's name is its asset's"},
    {"asset-case", WORD(asset_case), READINGS | IN_QUERY, "CASE",
     "Put the column of assets in lower or upper case, or keep it"},
    {"time-column", WORD(time_column), READINGS | IN_QUERY, "COLUMN", "The column of times"},
    {"date-column", WORD(date_column), READINGS | IN_QUERY, "COLUMN",
     "The column of dates, if the times lack them"},
    {"cycle-column", WORD(cycle_column), READINGS | IN_QUERY, "COLUMN", "The column of cycles"},
    {"count-rows", FLAG(count_rows), READINGS, NULL, "An asset's rows are its cycles, from 1"},
    {"zone", WORD(zone), READINGS | IN_QUERY, "ZONE",
     "The zone of times without an offset: UTC, Europe/Berlin"},
    {"date-order", WORD(date_order), READINGS | IN_QUERY, "ORDER",
     "day-first, month-first or year-first"},
    {"repeated-hour", WORD(repeated_hour), READINGS | IN_QUERY, "RULE",
     "When the clocks go back: row-order, first or second"},
    {"time-unit", WORD(time_unit), READINGS | IN_QUERY, "UNIT",
     "What numeric times count: ns, us, ms, s, min, h, d or excel"},
    {"map", PATH(map), READINGS, "FILE", "A table of tag, asset, sensor and, if wanted, unit"},
    {"tag-column", WORD(tag_column), READINGS | IN_QUERY, "COLUMN",
     "With one value a row: the column of tags or sensors"},
    {"value-column", WORD(value_column), READINGS | IN_QUERY, "COLUMN",
     "With one value a row: the column of values"},
    {"quality-column", WORD(quality_column), READINGS | IN_QUERY, "COLUMN",
     "The column that tells whether a row is good"},
    {"good-quality", LIST(good_qualities), READINGS | IN_QUERY, "VALUES",
     "The qualities that mean good, such as 192"},
    {"ignore", LIST(ignore), READINGS | IN_QUERY, "NAMES",
     "Columns or tags to leave out; * matches anything"},
    {"where", LIST(where), READINGS | IN_QUERY, "COLUMN=VALUE", "Read only such rows"},
    {"condition-column", WORD(condition_column), READINGS, "COLUMN",
     "The true operating condition, which is never an input"},
    {"step", WORD(step), DISCOVERY, "SPAN",
     "A time clock's step: 3600, 10min, 1h (default: the usual gap)"},
    {"settings", PATH(settings), DISCOVERY, "FILE",
     "Fleet settings in JSON, such as off, limits and hold_seconds"},
    {"events", PATHS(events), EVENTS, "FILE", "A log of events, as a table or JSON"},
    {"failures", PATHS(failures), EVENTS, "FILE", "A log in which each row is a failure"},
    {"replacements", PATHS(replacements), EVENTS, "FILE",
     "A log in which each row is a preventive replacement"},
    {"kind", WORD(kind), EVENTS, "KIND",
     "The kind of all --events: failure, replacement, retired, age or note"},
    {"kind-column", WORD(kind_column), EVENTS, "COLUMN", "The column that gives each event's kind"},
    {"kind-word", LIST(kind_words), EVENTS, "WORD=KIND",
     "What a word in that column means: Breakdown=failure"},
    {"event-where", LIST(event_where), EVENTS, "COLUMN=VALUE",
     "Read only such events, in each log that has the column"},
    {"events-until", WORD(events_until), EVENTS, "TIME",
     "Leave out later events, as when the logs go on after the readings"},
    {"event-time-of-day", WORD(event_time_of_day), EVENTS, "HH:MM",
     "When in its day an event with a date alone happened"},
    {"event-asset-column", WORD(event_asset_column), EVENTS, "COLUMN",
     "The logs' column of assets, if it differs"},
    {"event-time-column", WORD(event_time_column), EVENTS, "COLUMN",
     "The logs' column of times or cycles, if it differs"},
    {"id-column", WORD(id_column), EVENTS, "COLUMN",
     "The column of event ids, such as work orders"},
    {"note-column", WORD(note_column), EVENTS, "COLUMN", "The column of notes"},
    {"encoding", WORD(encoding), TEXT | IN_QUERY, "NAME",
     "The text's encoding: windows-1252, utf-16 (default UTF-8)"},
    {"separator", WORD(separator), TEXT | IN_QUERY, "NAME",
     "comma, semicolon, tab, bar or space (default: as found)"},
    {"decimal", WORD(decimal), TEXT | IN_QUERY, "MARK", "point or comma (default: as found)"},
};

static void *field_of(struct table_options *options, const struct option *option)
{
    return (char *)options + option->offset;
}

static gboolean is_list(const struct option *option)
{
    return option->type == G_OPTION_ARG_STRING_ARRAY || option->type == G_OPTION_ARG_FILENAME_ARRAY;
}

void table_options_add(GOptionContext *context, struct table_options *options, unsigned sets)
{
    for (const struct option *option = all; option < all + G_N_ELEMENTS(all); option++) {
        const GOptionEntry entries[] = {
            {option->name, 0, 0, option->type, field_of(options, option), option->help,
             option->argument},
            G_OPTION_ENTRY_NULL,
        };
        if (option->sets & sets)
            g_option_context_add_main_entries(context, entries, NULL);
    }
}

static gboolean take_parameter(struct table_options *options, const char *name, const char *value,
                               GError **error)
{
    g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
    g_autoptr(GString) known = g_string_new(NULL);
    for (const struct option *option = all; option < all + G_N_ELEMENTS(all); option++) {
        if (!(option->sets & IN_QUERY))
            continue;
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", option->name);
        if (!g_str_equal(dashed, option->name))
            continue;
        if (*(void **)field_of(options, option))
            return fail(error, RULD_ERROR_INVALID, "the query gives %s twice", option->name);
        char *copy = g_utf8_make_valid(value ? value : "", -1);
        if (is_list(option))
            *(char ***)field_of(options, option) =
                g_memdup2((char *[]){copy, NULL}, 2 * sizeof copy);
        else
            *(char **)field_of(options, option) = copy;
        return TRUE;
    }
    return fail(error, RULD_ERROR_INVALID, "the query parameter \"%.60s\" is unknown; there are %s",
                name, known->str);
}

gboolean table_options_from_query(struct table_options *options, GHashTable *query, GError **error)
{
    options->request = TRUE;
    if (!query)
        return TRUE;
    GHashTableIter parameters;
    void *name, *value;
    g_hash_table_iter_init(&parameters, query);
    while (g_hash_table_iter_next(&parameters, &name, &value))
        if (!take_parameter(options, name, value, error))
            return FALSE;
    return TRUE;
}

void table_options_clear(struct table_options *options)
{
    for (const struct option *option = all; option < all + G_N_ELEMENTS(all); option++) {
        if (is_list(option))
            g_clear_pointer((char ***)field_of(options, option), g_strfreev);
        else if (option->type != G_OPTION_ARG_NONE)
            g_clear_pointer((char **)field_of(options, option), g_free);
    }
}

char **table_option_items(char **values)
{
    g_autofree char *joined = values ? g_strjoinv(",", values) : NULL;
    g_autofree char *lower = g_ascii_strdown(joined ? joined : "", -1);
    char **items = g_strsplit(lower, ",", -1);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}

gboolean table_option_choose(const char *option, const char *value, const char *const choices[],
                             int *place, GError **error)
{
    *place = -1;
    for (int i = 0; value && choices[i]; i++)
        if (g_ascii_strcasecmp(value, choices[i]) == 0)
            *place = i;
    if (!value || *place >= 0)
        return TRUE;
    g_autofree char *list = g_strjoinv(" ", (char **)choices);
    return fail(error, RULD_ERROR_INVALID, "%s must be one of: %s", option, list);
}

void table_options_finish_error(const struct table_options *options, GError **error)
{
    if (!error || !*error)
        return;
    g_autofree char *raw = (*error)->message;
    GString *message = g_string_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    g_string_append(message, valid);
    for (size_t i = 0; options->request && i < G_N_ELEMENTS(all); i++) {
        g_autofree char *flag = g_strdup_printf(" --%s ", all[i].name);
        g_autofree char *parameter = g_strdup_printf(" ?%s=", all[i].name);
        g_string_replace(message, flag, parameter, 0);
    }
    (*error)->message = g_string_free(message, FALSE);
}
