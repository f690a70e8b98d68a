/* A subcommand, and the option parsing that gives each one its --help. */
#pragma once

#include <glib.h>

/* An error in this domain makes the exit status 78, on which systemd does not restart the daemon.
 */
#define COMMAND_SETTINGS_ERROR g_quark_from_static_string("ruld-settings")

struct command {
    const char *name;      /* one word, or two as in "hme fit" */
    const char *arguments; /* as the usage line shows them */
    const char *summary;   /* one line */
    const char *example;   /* one or more command lines */
    /* argv[0] is the command's last word. main prints the error and exits with 1. */
    gboolean (*run)(int argc, char **argv, GError **error);
};

/* A context that prints the command's usage, summary and example for --help. Add groups to it. */
GOptionContext *command_options(const struct command *command, const GOptionEntry *entries);

/* Parses the options, leaving the other arguments from argv[1] on, and checks their number.
 * `most` is -1 for no limit. */
gboolean command_parse(const struct command *command, GOptionContext *options, int *argc,
                       char ***argv, int least, int most, GError **error);
