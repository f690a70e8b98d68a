/* The simulated fleet as files, for `ruld simulate` and `ruld demo`. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "core/rul/simulator.h"

struct simulation_plan {
    struct simulation simulation;
    int assets, test_assets;
    int lives;           /* of each training asset */
    double step_seconds; /* 0 for a cycle clock */
    gboolean labels;     /* add the columns RUL and condition */
};

/* Makes the directory, which may also be there and empty, and writes the files into it. */
gboolean simulation_write(const struct simulation_plan *plan, const char *directory,
                          GError **error);

/* Lists those files and what each holds. */
void simulation_describe_files(FILE *to);
