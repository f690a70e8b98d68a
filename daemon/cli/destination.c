#include "daemon/cli/destination.h"

#include <stdio.h>
#include <unistd.h>

#include "daemon/error.h"
#include "daemon/formats/reading_file.h"
#include "daemon/formats/table.h"
#include "daemon/limits.h"

void destination_add_options(GOptionContext *context, struct destination *destination,
                             unsigned more_sets)
{
    const GOptionEntry entries[] = {
        {"fleet", 0, 0, G_OPTION_ARG_STRING, &destination->fleet,
         "The fleet (default: the daemon's only one)", "NAME"},
        {"create", 0, 0, G_OPTION_ARG_NONE, &destination->create,
         "Create the fleet from the files, if it does not exist", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
    client_options_add(context, &destination->connection);
    table_options_add(context, &destination->table,
                      TABLE_OPTIONS_TEXT | TABLE_OPTIONS_READINGS | TABLE_OPTIONS_DISCOVERY |
                          more_sets);
}

void destination_clear(struct destination *destination)
{
    g_free(destination->fleet);
    client_options_clear(&destination->connection);
    table_options_clear(&destination->table);
    client_free(destination->client);
    schema_unref(destination->schema);
    json_decref(destination->assets);
}

gboolean destination_discover(struct destination *destination, char *const paths[], GError **error)
{
    gboolean tables = *paths != NULL;
    for (char *const *path = paths; *path; path++)
        tables &= reading_file_is_table(*path);
    if (!tables && !destination->table.settings)
        return fail(error, RULD_ERROR_INVALID,
                    "only tables of readings show a fleet's sensors; give --settings FILE, or the "
                    "--fleet NAME of one that exists");
    destination->schema =
        table_discover(tables ? paths : (char *[]){NULL}, &destination->table, error);
    return destination->schema != NULL;
}

gboolean destination_find(struct destination *destination, char *const paths[], GError **error)
{
    if (destination->create && !destination->fleet)
        return fail(error, RULD_ERROR_INVALID, "--create needs the fleet's name: add --fleet NAME");
    if (!(destination->client = client_new(&destination->connection, error)) ||
        !client_choose_fleet(destination->client, &destination->fleet, error))
        return FALSE;
    g_autofree char *path = client_fleet_path(destination->fleet, "");
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) fleet = client_call(destination->client, "GET", path, NULL, &cause);
    const json_t *future = json_stated(fleet, "future_seconds");
    destination->future_seconds = future ? json_number_value(future) : LIMIT_FUTURE_SECONDS;
    if (fleet) {
        destination->exists = TRUE;
        if (destination->table.step || destination->table.settings)
            fprintf(stderr, "The fleet exists, and keeps its step and settings.\n");
        return (destination->schema = schema_from_json(fleet, error)) != NULL;
    }
    if (cause->code != RULD_ERROR_NOT_FOUND)
        return fail(error, cause->code, "%s", cause->message);
    if (!destination->create)
        return fail(error, RULD_ERROR_NOT_FOUND,
                    "there is no fleet \"%s\"; add --create to make it", destination->fleet);
    return destination_discover(destination, paths, error);
}

gboolean destination_create(struct destination *destination, GError **error)
{
    if (destination->exists)
        return TRUE;
    g_autofree char *path = client_fleet_path(destination->fleet, "");
    g_autoptr(json_t) answer =
        client_call(destination->client, "PUT", path, destination->schema->json, error);
    if (!answer)
        return FALSE;
    const struct step_rules *rules = &destination->schema->rules;
    printf("Created the fleet %s with %zu sensors, in steps of ", destination->fleet,
           rules->sensors);
    if (rules->clock == CLOCK_TIME)
        printf("%.15g s.\n", (double)rules->step / MICROSECONDS_PER_SECOND);
    else
        printf("one cycle.\n");
    return TRUE;
}

gboolean destination_send(struct destination *destination, const struct batch *batch, size_t first,
                          size_t count, GError **error)
{
    g_autoptr(json_t) answer =
        client_post_readings(destination->client, destination->fleet, batch, first, count, error);
    destination->stored += json_integer_value(json_object_get(answer, "stored"));
    destination->replaced += json_integer_value(json_object_get(answer, "replaced"));
    destination->new_runs += json_integer_value(json_object_get(answer, "new_runs"));
    destination->duplicates += json_integer_value(json_object_get(answer, "duplicates"));
    destination->set_aside += json_integer_value(json_object_get(answer, "set_aside"));
    if (!answer && destination->stored)
        g_prefix_error(error, "stopped after %lld readings, which are safe to send again: ",
                       destination->stored);
    return answer != NULL;
}

void destination_print_counts(const struct destination *destination)
{
    printf("Readings for %s: %lld stored, %lld there already", destination->fleet,
           destination->stored, destination->duplicates);
    if (destination->set_aside)
        printf(", %lld set aside as far in the future or a leap of the counter",
               destination->set_aside);
    printf(".\n");
    if (destination->replaced)
        printf("Rows that replaced other values at the same asset and %s: %lld.\n",
               schema_clock_field(destination->schema), destination->replaced);
    if (destination->new_runs)
        printf("New runs, each a new life, where a counter went back to its start: %lld.\n",
               destination->new_runs);
    if (destination->schema->rules.clock == CLOCK_CYCLE &&
        (destination->replaced || destination->new_runs))
        puts("If that is not meant, delete these assets' readings and load them again, oldest "
             "first or with a column \"run\" that numbers each asset's lives from 0.");
}

void destination_show_progress(const char *doing, double share, gint64 *shown_us)
{
    const gboolean terminal = isatty(STDERR_FILENO);
    const gint64 now = g_get_monotonic_time();
    if (share >= 1 && terminal)
        fputs("\r\033[K", stderr);
    if (!*shown_us)
        *shown_us = now;
    if (share >= 1 || now - *shown_us < (terminal ? 200000 : 10 * G_USEC_PER_SEC))
        return;
    *shown_us = now;
    fprintf(stderr, terminal ? "\r%s %.0f%%\033[K" : "%s %.0f%%\n", doing, share * 100);
}
