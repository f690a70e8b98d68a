#include "daemon/cli/command.h"

#include "daemon/error.h"

GOptionContext *command_options(const struct command *command, const GOptionEntry *entries)
{
    g_autofree char *name = g_strconcat("ruld ", command->name, NULL);
    g_set_prgname(name);
    GOptionContext *options = g_option_context_new(command->arguments);
    g_option_context_set_summary(options, command->summary);
    g_auto(GStrv) lines = g_strsplit(command->example, "\n", -1);
    g_autofree char *indented = g_strjoinv("\n  ", lines);
    g_autofree char *example = g_strdup_printf("Example:\n  %s", indented);
    g_option_context_set_description(options, example);
    if (entries)
        g_option_context_add_main_entries(options, entries, NULL);
    return options;
}

gboolean command_parse(const struct command *command, GOptionContext *options, int *argc,
                       char ***argv, int least, int most, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(options, argc, argv, &cause))
        return fail(error, RULD_ERROR_INVALID, "%s; see ruld %s --help", cause->message,
                    command->name);
    const int given = *argc - 1;
    if (given < least || (most >= 0 && given > most))
        return fail(error, RULD_ERROR_INVALID, "usage: ruld %s %s; see ruld %s --help",
                    command->name, command->arguments, command->name);
    return TRUE;
}
