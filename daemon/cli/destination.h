/* The fleet of a running daemon that files are sent to: what import and replay have in common. */
#pragma once

#include "daemon/cli/client.h"
#include "daemon/formats/table_options.h"

/* A zeroed struct holds the defaults. */
struct destination {
    char *fleet;
    gboolean create;
    struct client_options connection;
    struct table_options table;

    /* Set by destination_find. */
    struct client *client;
    struct schema *schema;
    gboolean exists;
    double future_seconds; /* the fleet's setting, or its default */

    json_t *assets; /* as keys: those that import has read, in order; or NULL */
    int64_t latest; /* the greatest clock value that import has read; 0 before any */
    json_int_t stored, replaced, new_runs, duplicates, set_aside;
};

/* Adds --fleet, --create, the client's options and the table's, with `more_sets` of those. */
void destination_add_options(GOptionContext *context, struct destination *destination,
                             unsigned more_sets);
void destination_clear(struct destination *destination);

typedef struct destination destination_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(destination_auto, destination_clear)

/* Takes the schema from the fleet, or for a new one from the files. Changes nothing. */
gboolean destination_find(struct destination *destination, char *const paths[], GError **error);

/* Takes the schema from the files, without asking a daemon. */
gboolean destination_discover(struct destination *destination, char *const paths[], GError **error);

/* Creates the fleet if it does not exist. */
gboolean destination_create(struct destination *destination, GError **error);

gboolean destination_send(struct destination *destination, const struct batch *batch, size_t first,
                          size_t count, GError **error);

void destination_print_counts(const struct destination *destination);

/* Shows how far a job has come: on a terminal in place, and otherwise on a line now and then.
 * `shown_us` starts as 0. A share of 1 ends the display. */
void destination_show_progress(const char *doing, double share, gint64 *shown_us);
