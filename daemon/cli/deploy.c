#include <stdio.h>

#include "daemon/cli/client.h"
#include "daemon/cli/command.h"

extern const struct command deploy_command;

static gboolean run(int argc, char **argv, GError **error)
{
    g_auto(client_options_auto) connection = {0};
    g_autofree char *fleet = NULL;
    const GOptionEntry entries[] = {
        {"fleet", 0, 0, G_OPTION_ARG_STRING, &fleet,
         "The fleet, which is created if need be (default: the daemon's only one)", "NAME"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = command_options(&deploy_command, entries);
    client_options_add(options, &connection);
    if (!command_parse(&deploy_command, options, &argc, &argv, 1, 1, error))
        return FALSE;
    g_autoptr(client_auto) client = client_new(&connection, error);
    if (!client || !client_choose_fleet(client, &fleet, error))
        return FALSE;
    g_autoptr(json_t) answer = client_deploy(client, fleet, argv[1], error);
    if (!answer)
        return FALSE;
    printf("%s is now the active model of %s, as version %lld.\n", argv[1], fleet,
           json_integer_value(json_object_get(answer, "version")));
    const json_int_t rebuilding = json_integer_value(json_object_get(answer, "rebuilding"));
    if (rebuilding)
        printf("%lld assets are still being recomputed.\n", rebuilding);
    return TRUE;
}

const struct command deploy_command = {
    .name = "deploy",
    .arguments = "MODEL",
    .summary = "Upload a model to a running daemon and activate it",
    .example = "ruld deploy pumps.safetensors --fleet pumps",
    .run = run,
};
