#include "daemon/cli/command.h"
#include "daemon/log.h"
#include "daemon/server.h"

extern const struct command serve_command;

static gboolean serve(int argc, char **argv, GError **error)
{
    g_autofree char *path = NULL;
    g_autofree char *data = NULL;
    g_autofree char *listen = NULL;
    const GOptionEntry entries[] = {
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &path, "Read settings from this file", "FILE"},
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &data, "Keep data here (~/.local/share/ruld)", "DIR"},
        {"listen", 0, 0, G_OPTION_ARG_STRING, &listen, "Listen here (127.0.0.1:8470)", "HOST:PORT"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = command_options(&serve_command, entries);
    if (!command_parse(&serve_command, options, &argc, &argv, 0, 0, error))
        return FALSE;
    g_autoptr(config_auto) config = config_load(path, error);
    if (!config || (data && !config_set(config, "data", data, error)) ||
        (listen && !config_set(config, "listen", listen, error)))
        return FALSE;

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
