#include <stdio.h>

#include "daemon/cli/client.h"
#include "daemon/cli/command.h"
#include "daemon/formats/clock.h"

#define DEFAULT_LIMIT 20

extern const struct command status_command;

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static void print_asset(const json_t *asset, const char *clock, int name_width)
{
    const json_t *rul = json_object_get(asset, "rul"), *upper = json_object_get(asset, "upper");
    const double lower = json_number_value(json_object_get(asset, "lower"));
    char estimate[32] = "-", interval[64] = "-", buffer[CLOCK_TEXT_SIZE];
    if (json_is_number(rul)) {
        g_snprintf(estimate, sizeof estimate, "%.1f", json_number_value(rul));
        if (json_is_number(upper))
            g_snprintf(interval, sizeof interval, "%.1f to %.1f", lower, json_number_value(upper));
        else
            g_snprintf(interval, sizeof interval, "at least %.1f", lower);
    }
    const char *name = text_of(asset, "asset");
    printf("%s%*s  %-12s %9s  %-20s %s\n", name, name_width - (int)g_utf8_strlen(name, -1), "",
           text_of(asset, "status"), estimate, interval,
           json_scalar_text(json_object_get(asset, clock), buffer) ?: "-");
}

static gboolean print_fleet(struct client *client, const json_t *fleet, int limit, GError **error)
{
    g_autofree char *query = g_strdup_printf("/assets?limit=%d", limit);
    g_autofree char *path = client_fleet_path(text_of(fleet, "name"), query);
    g_autoptr(json_t) list = client_call(client, "GET", path, NULL, error);
    if (!list)
        return FALSE;
    const json_t *assets = json_object_get(list, "assets"),
                 *model = json_object_get(fleet, "model");
    const json_int_t total = json_integer_value(json_object_get(list, "total"));
    printf("%s: %lld assets, ", text_of(fleet, "name"), total);
    if (json_is_integer(model))
        printf("model %lld, RUL in %s\n", json_integer_value(model), text_of(fleet, "unit"));
    else
        printf("no model yet (see ruld deploy)\n");
    int name_width = (int)strlen("asset");
    for (size_t i = 0; i < json_array_size(assets); i++)
        name_width =
            MAX(name_width, (int)g_utf8_strlen(text_of(json_array_get(assets, i), "asset"), -1));
    if (total)
        printf("%-*s  %-12s %9s  %-20s latest %s\n", name_width, "asset", "status", "RUL",
               "90% interval", text_of(fleet, "clock"));
    for (size_t i = 0; i < json_array_size(assets); i++)
        print_asset(json_array_get(assets, i), text_of(fleet, "clock"), name_width);
    if (total > limit)
        printf("and %lld more; see --limit\n", total - limit);
    return TRUE;
}

static gboolean run(int argc, char **argv, GError **error)
{
    g_auto(client_options_auto) connection = {0};
    g_autofree char *name = NULL;
    int limit = DEFAULT_LIMIT;
    const GOptionEntry entries[] = {
        {"fleet", 0, 0, G_OPTION_ARG_STRING, &name, "The fleet (default: each)", "NAME"},
        {"limit", 0, 0, G_OPTION_ARG_INT, &limit,
         "The most assets to show (default " G_STRINGIFY(DEFAULT_LIMIT) ")", "N"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = command_options(&status_command, entries);
    client_options_add(options, &connection);
    if (!command_parse(&status_command, options, &argc, &argv, 0, 0, error))
        return FALSE;
    g_autoptr(client_auto) client = client_new(&connection, error);
    g_autofree char *path = name ? client_fleet_path(name, "") : g_strdup("/v1/fleets");
    g_autoptr(json_t) answer = client ? client_call(client, "GET", path, NULL, error) : NULL;
    if (!answer || name)
        return answer && print_fleet(client, answer, limit, error);
    const json_t *fleets = json_object_get(answer, "fleets");
    if (json_array_size(fleets) == 0)
        puts("The daemon has no fleet yet. Make one with: ruld import FILE --fleet NAME --create");
    for (size_t i = 0; i < json_array_size(fleets); i++) {
        if (i)
            putchar('\n');
        if (!print_fleet(client, json_array_get(fleets, i), limit, error))
            return FALSE;
    }
    return TRUE;
}

const struct command status_command = {
    .name = "status",
    .arguments = "",
    .summary = "List a running daemon's assets, least life first",
    .example = "ruld status --fleet pumps",
    .run = run,
};
