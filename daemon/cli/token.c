#include <stdio.h>

#include "daemon/cli/command.h"
#include "daemon/error.h"
#include "daemon/tokens.h"

extern const struct command token_command;

static gboolean add_token(int argc, char **argv, GError **error)
{
    g_autofree char *role_text = NULL;
    g_autofree char *path = NULL;
    const GOptionEntry entries[] = {
        {"role", 0, 0, G_OPTION_ARG_STRING, &role_text, "read, ingest, operate or admin", "ROLE"},
        {"file", 0, 0, G_OPTION_ARG_FILENAME, &path, "The daemon's tokens_file (/etc/ruld/tokens)",
         "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = command_options(&token_command, entries);
    enum role role;
    if (!command_parse(&token_command, options, &argc, &argv, 1, 1, error) ||
        !role_from_name(role_text ? role_text : "", &role, error))
        return FALSE;
    g_autofree char *secret = tokens_add(path ? path : "/etc/ruld/tokens", argv[1], role, error);
    if (!secret)
        return FALSE;
    puts(secret);
    fputs("This is the only time that it is shown. Reload the daemon for it to count.\n", stderr);
    return TRUE;
}

const struct command token_command = {
    .name = "token",
    .arguments = "NAME --role ROLE",
    .summary = "Make an access token, and add its digest to the daemon's file",
    .example = "sudo ruld token telegraf --role ingest && sudo systemctl reload ruld",
    .run = add_token,
};
