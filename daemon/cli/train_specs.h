/* The part of ruld train that deals with specs. */
#pragma once

#include "daemon/model/training.h"

/* A zeroed struct holds the defaults. */
struct train_specs {
    char **expect;
    char **life_law;
    char *from;
    struct knowledge_specs loaded;
    struct model *previous;
};

void train_specs_add(GOptionContext *context, struct train_specs *specs);
void train_specs_clear(struct train_specs *specs);

typedef struct train_specs train_specs_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(train_specs_auto, train_specs_clear)

/* Reads the files that were named, and lends them to the options. */
gboolean train_specs_load(struct train_specs *specs, struct training_options *options,
                          GError **error);

/* Prints a line for each mixture of the model. */
void train_specs_show(const struct model *model);
