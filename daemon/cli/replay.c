#include <stdio.h>

#include "daemon/cli/command.h"
#include "daemon/cli/destination.h"
#include "daemon/error.h"
#include "daemon/formats/reading_file.h"

#define DEFAULT_RATE 100
#define REQUESTS_PER_SECOND 20
#define MOST_VALUES_PER_REQUEST 100000

extern const struct command replay_command;

struct turn {
    int64_t due;
    size_t row;
};

static int compare_turns(const void *first, const void *second)
{
    const struct turn *a = first, *b = second;
    return a->due != b->due ? (a->due > b->due) - (a->due < b->due)
                            : (a->row > b->row) - (a->row < b->row);
}

/* The rows in clock order. A counter may restart, so on a cycle clock each asset's rows keep their
 * order, and are due by how far its counter has advanced. */
static struct turn *order_rows(const struct batch *all)
{
    struct turn *turns = g_new(struct turn, all->count);
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < all->count; i++) {
        const struct batch_row *row = &all->rows[i];
        const struct turn *before = g_hash_table_lookup(latest, row->asset);
        turns[i] = (struct turn){.due = row->at.clock, .row = i};
        if (before) {
            const int64_t advance = row->at.clock - all->rows[before->row].at.clock;
            turns[i].due = MIN(before->due + (advance < 0 ? 1 : advance), INT64_MAX / 2);
        }
        if (all->schema->rules.clock == CLOCK_CYCLE)
            g_hash_table_insert(latest, (char *)row->asset, &turns[i]);
    }
    qsort(turns, all->count, sizeof *turns, compare_turns);
    return turns;
}

static gboolean stream(struct destination *destination, const struct batch *all, double rate,
                       GError **error)
{
    const size_t sensors = all->schema->rules.sensors;
    const double most = MOST_VALUES_PER_REQUEST / (double)(sensors + 8);
    const size_t rows = (size_t)(rate > 0 ? CLAMP(rate / REQUESTS_PER_SECOND, 1, most) : most);
    g_autofree struct turn *turns = order_rows(all);
    const gint64 start_us = g_get_monotonic_time();
    gint64 shown_us = 0;
    for (size_t next = 0; next < all->count;) {
        const double elapsed_us = (double)(g_get_monotonic_time() - start_us);
        if (rate > 0)
            g_usleep((gulong)MAX((double)next / rate * G_USEC_PER_SEC - elapsed_us, 0));
        g_autoptr(batch_auto) batch = batch_new(NULL, all->schema);
        for (; next < all->count && batch->count < rows; next++)
            batch_copy_row(batch, all, turns[next].row);
        const gboolean sent = destination_send(destination, batch, 0, batch->count, error);
        destination_show_progress("replaying", sent ? (double)next / (double)all->count : 1,
                                  &shown_us);
        if (!sent)
            return FALSE;
    }
    destination_print_counts(destination);
    return TRUE;
}

static gboolean run(int argc, char **argv, GError **error)
{
    g_auto(destination_auto) destination = {0};
    double rate = DEFAULT_RATE;
    const GOptionEntry entries[] = {
        {"rate", 0, 0, G_OPTION_ARG_DOUBLE, &rate,
         "Readings a second, or 0 for no limit (default " G_STRINGIFY(DEFAULT_RATE) ")", "N"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = command_options(&replay_command, entries);
    destination_add_options(options, &destination, 0);
    if (!command_parse(&replay_command, options, &argc, &argv, 1, 1, error))
        return FALSE;
    if (rate != 0 && !(rate >= 0.001))
        return fail(error, RULD_ERROR_INVALID, "--rate must be 0, or at least 0.001");
    if (!destination_find(&destination, argv + 1, error))
        return FALSE;
    g_autoptr(reading_file_auto) file = reading_file_open(
        argv[1], &destination.table, destination.fleet, destination.schema, error);
    g_autoptr(batch_auto) all = batch_new(NULL, destination.schema);
    while (file && reading_file_next(file, all, error))
        continue;
    if (*error)
        return FALSE;
    g_autofree char *remarks = reading_file_remarks(file);
    fputs(remarks, stderr);
    return destination_create(&destination, error) && stream(&destination, all, rate, error);
}

const struct command replay_command = {
    .name = "replay",
    .arguments = "FILE",
    .summary = "Stream a file to a running daemon as if it were live",
    .example = "ruld replay test_FD002.txt --fleet engines --rate 500",
    .run = run,
};
