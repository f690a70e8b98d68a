#include <stdio.h>

#include "daemon/cli/command.h"
#include "daemon/cli/daemon_options.h"
#include "daemon/log.h"
#include "daemon/server.h"

extern const struct command serve_command;

static gboolean serve(int argc, char **argv, GError **error)
{
    g_auto(config_source_auto) source = {0};
    gboolean check = FALSE;
    const GOptionEntry entries[] = {
        {"listen", 0, 0, G_OPTION_ARG_STRING, &source.listen, "Listen here (127.0.0.1:8470)",
         "HOST:PORT"},
        {"check", 0, 0, G_OPTION_ARG_NONE, &check,
         "Only check the settings and the files that they name", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = command_options(&serve_command, entries);
    daemon_options_add(options, &source);
    if (!command_parse(&serve_command, options, &argc, &argv, 0, 0, error))
        return FALSE;
    g_autoptr(config_auto) config = config_from(&source, error);
    if (!config || !server_check(config, error)) {
        (*error)->domain = COMMAND_SETTINGS_ERROR;
        return FALSE;
    }
    if (check) {
        puts("The settings are in order.");
        return TRUE;
    }

    struct server *server = server_start(config, error);
    if (!server)
        return FALSE;
    log_info("data in %s, listening on %s", config->data, server_url(server));
    server_run(server);
    server_stop(server);
    log_info("stopped");
    return TRUE;
}

const struct command serve_command = {
    .name = "serve",
    .arguments = "",
    .summary = "Run the daemon: take readings, and answer with each asset's remaining life",
    .example = "ruld serve --data /var/lib/ruld --listen 127.0.0.1:8470",
    .run = serve,
};
