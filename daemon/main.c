/* Process-wide set-up, and the table of subcommands. */
#include <jansson.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "daemon/blas.h"
#include "daemon/cli/command.h"
#include "daemon/version.h"

extern const struct command demo_command, serve_command, train_command, predict_command,
    evaluate_command, deploy_command, import_command, replay_command, status_command,
    simulate_command, hme_fit_command, hme_predict_command, hme_evaluate_command, token_command,
    backup_command, restore_command;

static const struct command *const commands[] = {
    &demo_command,         &serve_command,    &train_command,   &predict_command,
    &evaluate_command,     &deploy_command,   &import_command,  &replay_command,
    &status_command,       &simulate_command, &hme_fit_command, &hme_predict_command,
    &hme_evaluate_command, &token_command,    &backup_command,  &restore_command,
};

static void print_usage(FILE *to)
{
    fputs("ruld tells how much useful life each machine has left.\n\n"
          "Usage: ruld COMMAND [OPTION...]\n\n",
          to);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(to, "  %-13s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`ruld COMMAND --help` gives its options and an example.\n", to);
}

/* How many words of `argv`, after the program, spell the command's name; 0 if they do not. */
static int words_matched(const struct command *command, int argc, char **argv)
{
    g_auto(GStrv) words = g_strsplit(command->name, " ", -1);
    int count = 0;
    for (; words[count]; count++)
        if (count + 1 >= argc || strcmp(words[count], argv[count + 1]) != 0)
            return 0;
    return count;
}

static int run(const struct command *command, int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (!blas_check(&error) || !command->run(argc, argv, &error)) {
        fprintf(stderr, "ruld %s: %s\n", command->name, error->message);
        return error->domain == COMMAND_SETTINGS_ERROR ? EX_CONFIG : EXIT_FAILURE;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "ruld %s: could not write all of the output\n", command->name);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    blas_prepare(argv);
    /* Arguments and messages are UTF-8. Numbers stay in the C locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    json_object_seed(0);

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const int words = words_matched(commands[i], argc, argv);
        if (words)
            return run(commands[i], argc - words, argv + words);
    }
    const char *last = argc > 1 ? argv[argc - 1] : "";
    if (argc == 2 && g_str_equal(last, "--version")) {
        version_print();
        return EXIT_SUCCESS;
    }
    if (g_str_equal(last, "--help") || g_str_equal(last, "-h") || g_str_equal(last, "help")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (argc > 1)
        fprintf(stderr, "ruld: \"%s\" is not a command.\n\n", argv[1]);
    print_usage(stderr);
    return EXIT_FAILURE;
}
