#include "daemon/cli/daemon_options.h"

void daemon_options_add(GOptionContext *context, struct config_source *source)
{
    const GOptionEntry entries[] = {
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &source->path, "The daemon's settings", "FILE"},
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &source->data,
         "Its data directory (~/.local/share/ruld)", "DIR"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
}
