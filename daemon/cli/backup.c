#include <stdio.h>

#include "daemon/cli/command.h"
#include "daemon/cli/daemon_options.h"
#include "daemon/store/backup.h"

extern const struct command backup_command, restore_command;

static struct config *read_arguments(const struct command *command, const GOptionEntry *entries,
                                     int *argc, char ***argv, GError **error)
{
    g_auto(config_source_auto) source = {0};
    g_autoptr(GOptionContext) options = command_options(command, entries);
    daemon_options_add(options, &source);
    return command_parse(command, options, argc, argv, 1, 1, error) ? config_from(&source, error)
                                                                    : NULL;
}

static gboolean backup(int argc, char **argv, GError **error)
{
    g_autoptr(config_auto) config = read_arguments(&backup_command, NULL, &argc, &argv, error);
    if (!config || !store_backup(config->data, argv[1], error))
        return FALSE;
    printf("Backed up %s to %s\n", config->data, argv[1]);
    return TRUE;
}

static gboolean restore(int argc, char **argv, GError **error)
{
    gboolean replace = FALSE;
    const GOptionEntry entries[] = {
        {"replace", 0, 0, G_OPTION_ARG_NONE, &replace, "Move aside the database that is there",
         NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(config_auto) config = read_arguments(&restore_command, entries, &argc, &argv, error);
    g_autofree char *kept = NULL;
    if (!config || !store_restore(argv[1], config->data, replace, &kept, error))
        return FALSE;
    printf("Restored %s into %s\n", argv[1], config->data);
    if (kept)
        printf("The database that was there is now %s\n", kept);
    return TRUE;
}

const struct command backup_command = {
    .name = "backup",
    .arguments = "FILE",
    .summary = "Copy readings, events, fleets and models into one file, while the daemon runs",
    .example = "sudo ruld backup --config /etc/ruld/ruld.conf /var/backups/ruld-$(date +%F).db",
    .run = backup,
};

const struct command restore_command = {
    .name = "restore",
    .arguments = "FILE",
    .summary = "Make a backup the database of a daemon that is stopped",
    .example =
        "sudo ruld restore --config /etc/ruld/ruld.conf --replace /var/backups/ruld-2027-01-02.db",
    .run = restore,
};
