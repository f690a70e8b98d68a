#include "daemon/formats/event_table.h"

#include "daemon/error.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/events.h"
#include "daemon/formats/json_file.h"
#include "daemon/formats/sheet_columns.h"

#define USUAL_KIND " kind eventkind eventtype event type "
#define USUAL_ID " id eventid "
#define USUAL_NOTE " note notes comment comments description remark remarks "
#define USUAL_AGE " age "
#define TELLING_MIDNIGHTS 3

struct log {
    const struct table_options *options;
    const struct schema *schema;
    json_t *events;
    json_t *by_id;
    int64_t time_of_day_us;
    gboolean *matched; /* for each filter: whether a log has had its column */

    /* The file at hand. */
    struct sheet *sheet;
    const char *kind; /* of every row, or NULL */
    int asset, clock, date, run, kinds, id, note, age;
    size_t endings, midnights; /* events that end a life, and those of them at midnight */
};

static gboolean is_known(const struct column *column, void *context)
{
    const struct table_options *options = ((const struct log *)context)->options;
    const char *const stated[] = {options->event_asset_column, options->event_time_column,
                                  options->asset_column,       options->time_column,
                                  options->cycle_column,       options->kind_column};
    for (size_t i = 0; i < G_N_ELEMENTS(stated); i++)
        if (column_is_named(column, stated[i]))
            return TRUE;
    return column_is_usual(column, USUAL_ASSET USUAL_TIME USUAL_DATE USUAL_CYCLE " kind ");
}

/* The name given for the logs; or else the one given for the readings, if this log has it too. */
static const char *stated_name(const struct log *log, const char *own, const char *of_readings)
{
    for (size_t i = 0; !own && i < log->sheet->width; i++)
        if (column_is_named(&log->sheet->columns[i], of_readings))
            return of_readings;
    return own;
}

static gboolean find_clock(struct log *log, GError **error)
{
    const struct table_options *options = log->options;
    const char *own = options->event_time_column;
    log->date = NO_COLUMN;
    if (log->schema->rules.clock == CLOCK_CYCLE)
        return sheet_find_role(log->sheet, stated_name(log, own, options->cycle_column),
                               USUAL_CYCLE, NULL, &log->clock, error);
    if (sheet_find_time(log->sheet, stated_name(log, own, options->time_column),
                        stated_name(log, NULL, options->date_column), NULL, &log->clock, &log->date,
                        error))
        return TRUE;
    GString *message = g_string_new((*error)->message);
    g_string_replace(message, "--time-column", "--event-time-column", 0);
    g_free((*error)->message);
    (*error)->message = g_string_free(message, FALSE);
    return FALSE;
}

/* A log of one stated kind need not have the column. If it does, its rows must agree. */
static gboolean find_kinds(struct log *log, GError **error)
{
    const char *stated = log->options->kind_column;
    if (!sheet_find_role(log->sheet, log->kind ? stated_name(log, NULL, stated) : stated,
                         USUAL_KIND, NULL, &log->kinds, error))
        return FALSE;
    g_auto(GStrv) ignored = table_option_items(log->options->ignore);
    for (char **name = ignored; *name && log->kinds != NO_COLUMN; name++)
        if (column_is_named(&log->sheet->columns[log->kinds], *name))
            log->kinds = NO_COLUMN;
    return TRUE;
}

static gboolean lay_out(struct log *log, GError **error)
{
    const struct table_options *options = log->options;
    struct sheet *sheet = log->sheet;
    const char *asset = stated_name(log, options->event_asset_column, options->asset_column);
    if (!sheet_set_filter(sheet, options->event_where, log->matched, error) ||
        !sheet_find_role(sheet, asset, USUAL_ASSET, NULL, &log->asset, error) ||
        !find_clock(log, error) ||
        !sheet_find_role(sheet, NULL, USUAL_RUN, NULL, &log->run, error) ||
        !sheet_find_role(sheet, NULL, USUAL_AGE, NULL, &log->age, error) ||
        !sheet_find_role(sheet, options->note_column, USUAL_NOTE, NULL, &log->note, error) ||
        !find_kinds(log, error) ||
        /* Logs of one kind each tend to number their rows from 1, which would make ids collide. */
        !sheet_find_role(sheet, options->id_column, log->kind ? " " : USUAL_ID, NULL, &log->id,
                         error))
        return FALSE;
    if (log->asset == NO_COLUMN && !options->asset)
        return sheet_fail_lacking(sheet, "no column gives the asset",
                                  "name it with --event-asset-column NAME", error);
    if (log->kinds == NO_COLUMN && !log->kind)
        return sheet_fail_lacking(sheet, "no column gives the kind of event",
                                  "say --kind failure or --kind replacement, or name it with "
                                  "--kind-column NAME",
                                  error);
    const gboolean timed = log->schema->rules.clock == CLOCK_TIME;
    if (log->clock == NO_COLUMN && log->age == NO_COLUMN)
        return sheet_fail_lacking(
            sheet, timed ? "no column gives the time" : "no column gives the cycle",
            timed ? "name it with --event-time-column NAME"
                  : "name it with --event-time-column NAME or, if the readings "
                    "have times too, go by those with --time-column NAME",
            error);
    sheet->header_is_new = FALSE;
    return TRUE;
}

/* The row's word for its kind, after the user's translations. */
static const char *kind_word(const struct log *log)
{
    const char *word = sheet_cell(log->sheet, log->kinds);
    const size_t length = strlen(word);
    for (char **pair = log->options->kind_words; pair && *pair; pair++)
        if (g_ascii_strncasecmp(*pair, word, length) == 0 && (*pair)[length] == '=')
            return *pair + length + 1;
    /* Whoever picks rows by a word of their own has said what it means. */
    enum event_kind kind;
    const gboolean picked =
        sheet_filters_by(log->sheet, log->kinds) && !event_kind_from_name(word, &kind, NULL);
    return log->kind && (!*word || picked) ? log->kind : word;
}

static gboolean set_number(struct log *log, json_t *event, const char *key, int column,
                           GError **error)
{
    double number;
    const enum cell_kind kind = sheet_number(log->sheet, column, &number, error);
    if (kind == CELL_REFUSED || kind == CELL_EMPTY)
        return kind == CELL_EMPTY;
    if (!(fabs(number) < 1e18))
        return fail(error, RULD_ERROR_INVALID, "the %s \"%.60s\" is not a number", key,
                    sheet_cell(log->sheet, column));
    json_object_set_new(
        event, key, number == floor(number) ? json_integer((json_int_t)number) : json_real(number));
    return TRUE;
}

#define ASK_TIME_OF_DAY                                                                            \
    "so that day's readings may be of either life; say when such events happened, as in "          \
    "--event-time-of-day 23:59, which keeps the whole day in the life that ends"

static gboolean needs_time_of_day(const struct log *log)
{
    return log->schema->rules.step < DAY_US && !log->options->event_time_of_day;
}

static gboolean set_position(struct log *log, json_t *event, const char *asset,
                             enum event_kind kind, GError **error)
{
    if (log->schema->rules.clock == CLOCK_CYCLE)
        return sheet_check_digits(log->sheet, log->clock, error) &&
               set_number(log, event, "cycle", log->clock, error) &&
               set_number(log, event, "run", log->run, error);
    if (!*sheet_cell(log->sheet, log->clock))
        return TRUE;
    int64_t time;
    if (!sheet_time(log->sheet, log->clock, log->date, asset, "", &time, error))
        return FALSE;
    log->endings += event_ends_life(kind);
    log->midnights += event_ends_life(kind) && log->sheet->times.midnight;
    if (log->sheet->times.date_alone && event_ends_life(kind) && needs_time_of_day(log))
        return fail(error, RULD_ERROR_INVALID, "\"%.60s\" has no time of day, " ASK_TIME_OF_DAY,
                    sheet_cell(log->sheet, log->clock));
    json_object_set_new(event, "time", clock_to_json(CLOCK_TIME, time));
    return TRUE;
}

static gboolean keep(struct log *log, json_t *event, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) checked = events_from_json(event, log->schema, &cause);
    if (!checked)
        return fail(error, RULD_ERROR_INVALID, "%s", strchr(cause->message, ':') + 2);
    const char *id = json_string_value(json_object_get(event, "id"));
    const json_t *namesake = id ? json_object_get(log->by_id, id) : NULL;
    if (namesake && !json_equal(namesake, event))
        return fail(
            error, RULD_ERROR_INVALID,
            "the id \"%s\" is also an earlier event's, which this one would replace; name a "
            "column of unique ids with --id-column NAME",
            id);
    if (id)
        json_object_set(log->by_id, id, event);
    json_array_append(log->events, event);
    return TRUE;
}

static gboolean read_row(struct log *log, GError **error)
{
    const struct sheet *sheet = log->sheet;
    const char *word = kind_word(log);
    if (g_ascii_strcasecmp(word, "skip") == 0)
        return TRUE;
    if (log->kind && g_ascii_strcasecmp(word, log->kind) != 0) {
        const char *header = sheet->columns[log->kinds].header;
        return fail(
            error, RULD_ERROR_INVALID,
            "the log is given as all of the kind %s, but its column \"%.60s\" says "
            "\"%.60s\"; to go by that column give the log as --events FILE, without --kind; "
            "if it holds no kinds, say --ignore '%.60s'",
            log->kind, header, sheet_cell(sheet, log->kinds), header);
    }
    enum event_kind kind;
    if (!event_kind_from_name(word, &kind, NULL))
        return fail(error, RULD_ERROR_INVALID,
                    "\"%.60s\" is not failure, replacement, retired, age or note; say which it is "
                    "with --kind-word '%.60s=failure', or --kind-word '%.60s=skip'",
                    word, word, word);
    const char *asset =
        log->asset == NO_COLUMN ? log->options->asset : sheet_asset(log->sheet, log->asset);
    g_autoptr(json_t) event = json_pack("{ss ss}", "asset", asset, "kind", event_kind_name(kind));
    if (*sheet_cell(sheet, log->id))
        json_object_set_new(event, "id", json_string(sheet_cell(sheet, log->id)));
    if (*sheet_cell(sheet, log->note))
        json_object_set_new(event, "note", json_string(sheet_cell(sheet, log->note)));
    return set_position(log, event, asset, kind, error) &&
           (kind != EVENT_AGE || set_number(log, event, "age", log->age, error)) &&
           keep(log, event, error);
}

static gboolean read_rows(struct log *log, GError **error)
{
    struct sheet *sheet = log->sheet;
    if (!lay_out(log, error))
        return FALSE;
    sheet->times.time_of_day_us = log->time_of_day_us;
    const size_t had = json_array_size(log->events);
    size_t filtered = 0;
    log->endings = log->midnights = 0;
    while (sheet_next(sheet, error)) {
        if (sheet->header_is_new && !lay_out(log, error))
            return FALSE;
        if (sheet_row_is_aside(sheet, log->date != NO_COLUMN ? log->date : log->clock, log->asset))
            continue;
        if (!sheet_row_is_wanted(sheet))
            filtered++;
        else if (!read_row(log, error))
            return FALSE;
    }
    if (!*error && filtered && json_array_size(log->events) == had)
        return fail(error, RULD_ERROR_INVALID, "none of its %zu rows passes --event-where",
                    filtered);
    if (!*error && log->midnights == log->endings && log->midnights >= TELLING_MIDNIGHTS &&
        needs_time_of_day(log))
        return fail(error, RULD_ERROR_INVALID,
                    "every event is at midnight, as spreadsheets write a date, " ASK_TIME_OF_DAY);
    return !*error;
}

static gboolean read_json(struct log *log, const char *path, GError **error)
{
    g_autoptr(json_t) events = json_read_file(path, error);
    if (!events)
        return FALSE;
    g_autoptr(GPtrArray) checked = events_from_json(events, log->schema, error);
    if (!checked)
        g_prefix_error(error, "%s: ", path);
    else if (json_is_array(events))
        json_array_extend(log->events, events);
    else
        json_array_append(log->events, events);
    return checked != NULL;
}

static gboolean read_files(struct log *log, char *const paths[], const char *kind, GError **error)
{
    log->kind = kind;
    for (char *const *path = paths; path && *path; path++) {
        if (g_str_has_suffix(*path, ".json")) {
            if (!read_json(log, *path, error))
                return FALSE;
            continue;
        }
        g_autoptr(sheet_auto) sheet = log->sheet =
            sheet_open(&(struct source){.path = *path}, log->options, is_known, log, error);
        GError *cause = NULL;
        if (!sheet || !read_rows(log, &cause))
            return sheet && sheet_fail(sheet, cause, error);
    }
    return TRUE;
}

static gboolean read_until(const struct table_options *options, const struct schema *schema,
                           int64_t *until, GError **error)
{
    if (schema->rules.clock == CLOCK_CYCLE)
        return clock_from_text(CLOCK_CYCLE, options->events_until, until, error);
    g_auto(time_reader_auto) times = {0};
    return time_reader_init(&times, options, error) &&
           time_reader_read(&times, options->events_until, "", "", until, error);
}

static json_t *drop_later(json_t *events, const struct table_options *options,
                          const struct schema *schema, int64_t latest, GError **error)
{
    int64_t until;
    if (!read_until(options, schema, &until, error)) {
        g_prefix_error(error, "--events-until: ");
        return NULL;
    }
    g_autoptr(GPtrArray) records = events_from_json(events, schema, NULL);
    g_autoptr(json_t) kept = json_array();
    for (guint i = 0; i < records->len; i++) {
        const struct event_record *record = g_ptr_array_index(records, i);
        if (record->event.at.clock <= until) {
            json_array_append(kept, json_array_get(events, i));
        } else if (record->event.at.clock < latest && event_ends_life(record->event.kind)) {
            char text[CLOCK_TEXT_SIZE];
            clock_to_text(schema->rules.clock, latest, text);
            return fail_null(error, RULD_ERROR_INVALID,
                             "--events-until would leave out a %s of \"%s\" that lies within the "
                             "readings, and so join two lives; give their end, %s",
                             event_kind_name(record->event.kind), record->asset, text);
        }
    }
    return g_steal_pointer(&kept);
}

json_t *event_table_read(const struct table_options *options, const struct schema *schema,
                         int64_t latest, GError **error)
{
    enum event_kind kind;
    if (options->kind && !event_kind_from_name(options->kind, &kind, error))
        return NULL;
    const guint filters = options->event_where ? g_strv_length(options->event_where) : 0;
    g_autofree gboolean *matched = g_new0(gboolean, filters);
    g_autoptr(json_t) events = json_array();
    g_autoptr(json_t) by_id = json_object();
    struct log log = {
        .options = options, .schema = schema, .events = events, .by_id = by_id, .matched = matched};
    log.time_of_day_us = date_text_time_of_day_us(options->event_time_of_day
                                                      ?: needs_time_of_day(&log) ? "00:00"
                                                                                 : "23:59");
    if (log.time_of_day_us < 0)
        return fail_null(error, RULD_ERROR_INVALID, "--event-time-of-day must be like 23:59");
    if (!read_files(&log, options->events, options->kind, error) ||
        !read_files(&log, options->failures, "failure", error) ||
        !read_files(&log, options->replacements, "replacement", error))
        return NULL;
    for (guint i = 0; i < filters; i++)
        if (!matched[i])
            return fail_null(error, RULD_ERROR_INVALID, "no log has the column of --event-where %s",
                             options->event_where[i]);
    return options->events_until ? drop_later(events, options, schema, latest, error)
                                 : g_steal_pointer(&events);
}

gboolean event_table_may_ignore(const struct table_options *options, const char *name)
{
    g_autofree char *key = column_key(name);
    return table_options_name_events(options) &&
           (column_is_usual(&(struct column){.key = key}, USUAL_KIND) ||
            (options->kind_column && g_ascii_strcasecmp(name, options->kind_column) == 0));
}
