/* ruld import reads its files twice: first to find every mistake, so that a refusal stores nothing,
 * and then to send them. Neither pass keeps more than a piece in memory. */
#include <stdio.h>

#include "daemon/cli/command.h"
#include "daemon/cli/destination.h"
#include "daemon/error.h"
#include "daemon/formats/asset_names.h"
#include "daemon/formats/cells.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/event_table.h"
#include "daemon/formats/events.h"
#include "daemon/formats/reading_file.h"
#include "daemon/formats/tag_map.h"

#define EVENTS_PER_REQUEST 2000
#define NAMES_SHOWN 8

extern const struct command import_command;

static void print_sensor(const json_t *sensor, int name_width, int clock_width)
{
    const char *name = json_string_value(json_object_get(sensor, "name"));
    printf("  %s%*s %10lld %8lld", name, name_width - (int)g_utf8_strlen(name, -1), "",
           json_integer_value(json_object_get(sensor, "count")),
           json_integer_value(json_object_get(sensor, "missing")));
    char first[CLOCK_TEXT_SIZE], last[CLOCK_TEXT_SIZE];
    if (json_is_number(json_object_get(sensor, "minimum")))
        printf(" %12.7g %12.7g  %-*s  %s", json_number_value(json_object_get(sensor, "minimum")),
               json_number_value(json_object_get(sensor, "maximum")), clock_width,
               json_scalar_text(json_object_get(sensor, "first"), first),
               json_scalar_text(json_object_get(sensor, "last"), last));
    putchar('\n');
}

static void print_report(const char *path, const struct reading_file *file,
                         const struct schema *schema)
{
    g_autoptr(json_t) report = reading_file_report(file);
    printf("%s: %lld rows", path, json_integer_value(json_object_get(report, "rows")));
    static const char *const roles[] = {"asset", "clock"};
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (json_string_length(json_object_get(report, roles[i])))
            printf(", %s from \"%s\"", i ? schema_clock_field(schema) : "asset",
                   json_string_value(json_object_get(report, roles[i])));
    int name_width = (int)strlen("sensor");
    for (char **name = schema->sensors; *name; name++)
        name_width = MAX(name_width, (int)g_utf8_strlen(*name, -1));
    const int clock_width = schema->rules.clock == CLOCK_TIME ? 20 : 6;
    printf("\n  %-*s %10s %8s %12s %12s  %-*s  %s\n", name_width, "sensor", "values", "missing",
           "lowest", "highest", clock_width, "first", "last");
    const json_t *sensors = json_object_get(report, "sensors");
    for (size_t i = 0; i < json_array_size(sensors); i++)
        print_sensor(json_array_get(sensors, i), name_width, clock_width);
    g_autofree char *remarks = reading_file_remarks(file);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(remarks), "\n", -1);
    for (char **line = lines; *line; line++)
        printf("  %s\n", *line);
}

static gboolean pass_file(struct destination *destination, const char *path, gboolean sending,
                          GError **error)
{
    g_autoptr(reading_file_auto) file = reading_file_open(
        path, &destination->table, destination->fleet ?: "", destination->schema, error);
    gint64 shown_us = 0;
    for (gboolean more = file != NULL; more;) {
        g_autoptr(batch_auto) batch = batch_new(NULL, destination->schema);
        more = reading_file_next(file, batch, error) &&
               (!sending || destination_send(destination, batch, 0, batch->count, error));
        for (size_t i = 0; i < batch->count && !sending; i++) {
            destination->latest = MAX(destination->latest, batch->rows[i].at.clock);
            if (!json_object_get(destination->assets, batch->rows[i].asset))
                json_object_set_new(destination->assets, batch->rows[i].asset, json_true());
        }
        destination_show_progress(sending ? "sending" : "checking",
                                  more ? reading_file_progress(file) : 1, &shown_us);
    }
    if (*error)
        return FALSE;
    if (!sending)
        print_report(path, file, destination->schema);
    return TRUE;
}

static gboolean pass_files(struct destination *destination, char *const paths[], gboolean sending,
                           GError **error)
{
    for (char *const *path = paths; *path; path++)
        if (!pass_file(destination, *path, sending, error))
            return FALSE;
    if (sending && *paths)
        destination_print_counts(destination);
    return TRUE;
}

/* `names` has them as its keys. */
static void print_names(const char *title, json_t *names)
{
    size_t shown = 0;
    const char *name;
    json_t *value;
    json_object_foreach (names, name, value) {
        if (shown == 0)
            printf("%s: %zu (\"%s\"", title, json_object_size(names), name);
        else if (shown < NAMES_SHOWN)
            printf(", \"%s\"", name);
        shown++;
    }
    if (shown)
        puts(shown > NAMES_SHOWN ? " and more)" : ")");
}

/* Adds the fleet's assets that have readings to the keys of `names`, if the token may list them. */
static gboolean list_fleet_assets(const struct destination *destination, json_t *names,
                                  GError **error)
{
    for (size_t offset = 0, total = 1; destination->exists && offset < total;) {
        g_autofree char *rest = g_strdup_printf("/assets?sort=asset&offset=%zu", offset);
        g_autofree char *path = client_fleet_path(destination->fleet, rest);
        g_autoptr(GError) cause = NULL;
        g_autoptr(json_t) page = client_call(destination->client, "GET", path, NULL, &cause);
        if (!page)
            return cause->code == RULD_ERROR_FORBIDDEN ||
                   fail(error, cause->code, "%s", cause->message);
        const json_t *assets = json_object_get(page, "assets");
        for (size_t i = 0; i < json_array_size(assets); i++) {
            const json_t *asset = json_array_get(assets, i);
            if (json_stated(asset, "updated") ||
                g_strcmp0(json_string_value(json_object_get(asset, "status")), "rebuilding") == 0)
                json_object_set_new(names, json_string_value(json_object_get(asset, "asset")),
                                    json_true());
        }
        offset += json_array_size(assets);
        total = json_array_size(assets) ? (size_t)json_integer_value(json_object_get(page, "total"))
                                        : 0;
    }
    return TRUE;
}

/* Shows the files' assets, and those of events that match none: a slip would make a new asset. */
static gboolean check_assets(const struct destination *destination, const GPtrArray *records,
                             GError **error)
{
    g_autoptr(json_t) stored = json_object();
    if (!list_fleet_assets(destination, stored, error))
        return FALSE;
    g_autoptr(GHashTable) spellings = asset_names_new();
    const char *name;
    json_t *value;
    json_object_foreach (stored, name, value)
        asset_names_add(spellings, name, &destination->table, NULL);
    json_object_foreach (destination->assets, name, value)
        if (!json_object_get(stored, name) &&
            !asset_names_add(spellings, name, &destination->table, error))
            return FALSE;
    g_autoptr(json_t) unmatched = json_object();
    for (guint i = 0; i < records->len; i++) {
        name = ((const struct event_record *)g_ptr_array_index(records, i))->asset;
        if (json_object_get(stored, name) || json_object_get(destination->assets, name))
            continue;
        if (!asset_names_add(spellings, name, &destination->table, error))
            return FALSE;
        json_object_set_new(unmatched, name, json_true());
    }
    print_names("Assets with readings", destination->assets);
    print_names("Assets with events but no readings, perhaps misspelt", unmatched);
    return TRUE;
}

static void print_later_events(const GPtrArray *records, int64_t latest)
{
    size_t count = 0;
    for (guint i = 0; i < records->len; i++) {
        const struct event_record *record = g_ptr_array_index(records, i);
        count += event_ends_life(record->event.kind) && record->event.at.clock > latest;
    }
    char text[CLOCK_TEXT_SIZE];
    clock_to_text(CLOCK_TIME, latest, text);
    if (count)
        printf("Events that end a life after the last reading: %zu. Their assets have no RUL until "
               "newer readings come; --events-until %s leaves them out.\n",
               count, text);
}

static void print_events(const GPtrArray *records, const struct destination *destination)
{
    const struct schema *schema = destination->schema;
    for (enum event_kind kind = EVENT_FAILURE; kind <= EVENT_NOTE; kind++) {
        g_autoptr(GHashTable) assets = g_hash_table_new(g_str_hash, g_str_equal);
        size_t count = 0;
        int64_t first = INT64_MAX, last = INT64_MIN;
        for (guint i = 0; i < records->len; i++) {
            const struct event_record *record = g_ptr_array_index(records, i);
            if (record->event.kind != kind)
                continue;
            count++;
            g_hash_table_add(assets, record->asset);
            first = MIN(first, record->event.at.clock);
            last = MAX(last, record->event.at.clock);
        }
        if (count == 0)
            continue;
        char from[CLOCK_TEXT_SIZE], to[CLOCK_TEXT_SIZE];
        clock_to_text(schema->rules.clock, first, from);
        clock_to_text(schema->rules.clock, last, to);
        printf("%s events: %zu, of %u assets", event_kind_name(kind), count,
               g_hash_table_size(assets));
        if (first != CLOCK_AT_START)
            printf(", from %s to %s", from, to);
        putchar('\n');
    }
    if (schema->rules.clock == CLOCK_TIME && destination->latest)
        print_later_events(records, destination->latest);
}

static gboolean send_events(const struct destination *destination, const json_t *events,
                            GError **error)
{
    g_autofree char *path = client_fleet_path(destination->fleet, "/events");
    json_int_t stored = 0, duplicates = 0;
    for (size_t next = 0; next < json_array_size(events);) {
        g_autoptr(json_t) some = json_array();
        while (next < json_array_size(events) && json_array_size(some) < EVENTS_PER_REQUEST)
            json_array_append(some, json_array_get(events, next++));
        g_autoptr(json_t) answer = client_call(destination->client, "POST", path, some, error);
        if (!answer)
            return FALSE;
        stored += json_integer_value(json_object_get(answer, "stored"));
        duplicates += json_integer_value(json_object_get(answer, "duplicates"));
    }
    if (table_options_name_events(&destination->table))
        printf("Events for %s: %lld stored, %lld there already.\n", destination->fleet, stored,
               duplicates);
    return TRUE;
}

/* What --save-map changes in the fleet's settings. */
static json_t *map_settings(const struct destination *destination, GError **error)
{
    if (!destination->table.map)
        return fail_null(error, RULD_ERROR_INVALID, "--save-map needs --map FILE");
    g_autoptr(json_t) map = tag_map_read(destination->table.map, error);
    if (!map)
        return NULL;
    g_autoptr(json_t) settings = json_deep_copy(destination->schema->json);
    tag_map_apply(map, settings);
    if (!json_object_get(settings, "tags"))
        return fail_null(error, RULD_ERROR_INVALID, "%s names none of the fleet's sensors",
                         destination->table.map);
    return json_pack("{sO sO*}", "tags", json_object_get(settings, "tags"), "units",
                     json_object_get(settings, "units"));
}

static gboolean send_map(const struct destination *destination, const json_t *change,
                         GError **error)
{
    g_autofree char *path = client_fleet_path(destination->fleet, "");
    g_autoptr(json_t) answer = client_call(destination->client, "PATCH", path, change, error);
    if (answer)
        printf("The fleet %s has %zu tags.\n", destination->fleet,
               json_object_size(json_object_get(change, "tags")));
    return answer != NULL;
}

/* Readings and events need different roles, and a refusal of the second would leave the first. */
static gboolean check_role(const struct destination *destination, gboolean readings,
                           gboolean events, gboolean settings, GError **error)
{
    g_autoptr(json_t) session = client_call(destination->client, "GET", "/v1/session", NULL, error);
    if (!session)
        return FALSE;
    const char *role = json_string_value(json_object_get(session, "role")) ?: "";
    const char *needed = settings || (readings && events) ? "admin"
                         : events                         ? "operate"
                         : readings                       ? "ingest"
                                                          : role;
    return g_str_equal(role, needed) || g_str_equal(role, "admin") ||
           fail(error, RULD_ERROR_FORBIDDEN,
                "the token has the role %s, and this import needs %s: ingest writes readings, "
                "operate writes events, and admin both and a fleet's settings; nothing is stored",
                role, needed);
}

/* The daemon refuses these too, but only once the fleet and the events before them are stored. */
static gboolean check_future(const struct destination *destination, const GPtrArray *records,
                             GError **error)
{
    const double latest =
        (double)g_get_real_time() + destination->future_seconds * MICROSECONDS_PER_SECOND;
    for (guint i = 0; i < records->len && destination->schema->rules.clock == CLOCK_TIME; i++) {
        const struct event_record *record = g_ptr_array_index(records, i);
        if (record->event.kind == EVENT_NOTE || (double)record->event.at.clock <= latest)
            continue;
        char time[CLOCK_TEXT_SIZE];
        clock_to_text(CLOCK_TIME, record->event.at.clock, time);
        return fail(error, RULD_ERROR_INVALID,
                    "an event of \"%s\" is in the future (%s); correct it, or leave planned work "
                    "out with --events-until TIME",
                    record->asset, time);
    }
    return TRUE;
}

static gboolean import(struct destination *destination, char *const paths[], gboolean dry_run,
                       gboolean save_map, GError **error)
{
    for (char *const *path = paths; *path; path++)
        if (!source_is_repeatable(&(struct source){.path = *path}))
            return fail(error, RULD_ERROR_INVALID,
                        "%s: files are checked before they are sent, and a pipe cannot be read "
                        "twice; save it to a file, which may be gzipped",
                        *path);
    const gboolean alone = dry_run && !destination->fleet && !destination->connection.url;
    if (alone ? !destination_discover(destination, paths, error)
              : !destination_find(destination, paths, error))
        return FALSE;
    if (!pass_files(destination, paths, FALSE, error))
        return FALSE;
    g_autoptr(json_t) events =
        event_table_read(&destination->table, destination->schema, destination->latest, error);
    g_autoptr(json_t) change = events && save_map ? map_settings(destination, error) : NULL;
    if (*error)
        return FALSE;
    g_autoptr(GPtrArray) records = events_from_json(events, destination->schema, NULL);
    if ((!alone && !check_future(destination, records, error)) ||
        (!dry_run && !check_role(destination, *paths != NULL, json_array_size(events) > 0,
                                 save_map || !destination->exists, error)) ||
        !check_assets(destination, records, error))
        return FALSE;
    print_events(records, destination);
    if (dry_run) {
        puts("This was a dry run: nothing is stored.");
        return TRUE;
    }
    if (!destination_create(destination, error) ||
        (change && !send_map(destination, change, error)))
        return FALSE;
    /* An event on a cycle clock finds its run by the readings. On a time clock it goes first, which
     * saves the daemon from replaying them. */
    if (destination->schema->rules.clock == CLOCK_CYCLE)
        return pass_files(destination, paths, TRUE, error) &&
               send_events(destination, events, error);
    return send_events(destination, events, error) && pass_files(destination, paths, TRUE, error);
}

static gboolean run(int argc, char **argv, GError **error)
{
    g_auto(destination_auto) destination = {.assets = json_object()};
    gboolean dry_run = FALSE, save_map = FALSE;
    const GOptionEntry entries[] = {
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run,
         "Read and report, but store nothing; without --fleet or --url it needs no daemon", NULL},
        {"save-map", 0, 0, G_OPTION_ARG_NONE, &save_map,
         "Add the tags of --map to the fleet, for live feeds", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = command_options(&import_command, entries);
    destination_add_options(options, &destination, TABLE_OPTIONS_EVENTS);
    if (!command_parse(&import_command, options, &argc, &argv, 0, -1, error))
        return FALSE;
    if (argc == 1 && !table_options_name_events(&destination.table) && !save_map &&
        !destination.create)
        return fail(error, RULD_ERROR_INVALID,
                    "give files of readings, or --events FILE; see ruld import --help");
    return import(&destination, argv + 1, dry_run, save_map, error);
}

const struct command import_command = {
    .name = "import",
    .arguments = "[FILE...]",
    .summary = "Load files of readings and events into a running daemon",
    .example = "ruld import export.csv --fleet pumps --create --zone Europe/Berlin\n"
               "ruld import --fleet pumps --events breakdowns.csv --kind failure --zone UTC",
    .run = run,
};
