/* Files of readings and events as lives, for train, predict and evaluate. Rows take the way that
 * they would in the daemon: they are placed in runs in file order, merged, sorted and stepped. */
#pragma once

#include "core/rul/recorder.h"
#include "daemon/formats/schema.h"
#include "daemon/formats/table_options.h"

/* A zeroed struct holds the defaults. */
struct dataset_options {
    struct table_options table;
    gboolean all_failed;
    gboolean none_failed; /* for training: no events are needed */
    char *off;            /* for training: "SENSOR<NUMBER" or "SENSOR>NUMBER" */
    char *hold;           /* for training: in steps */
};

/* Adds the options to a command line; for `training`, also those that shape the schema. */
void dataset_options_add(GOptionContext *context, struct dataset_options *options,
                         gboolean training);
void dataset_options_clear(struct dataset_options *options);

typedef struct dataset_options dataset_options_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dataset_options_auto, dataset_options_clear)

/* What a file said about a step besides its values. */
struct step_label {
    float rul;     /* from a column named RUL, as written there; or NaN */
    int condition; /* the true operating condition, or -1 */
};

/* Where a life comes from. */
struct life_origin {
    const char *asset; /* one pointer for all lives of an asset */
    struct recorded_life *recorded;
    struct step_label *labels; /* [steps], or NULL if the files have no labels */
};

struct dataset {
    struct schema *schema;
    size_t count;                /* at least 1 */
    struct life *lives;          /* [count] by asset as first met, then in order of time */
    struct life_origin *origins; /* [count] */
    gboolean cmapss;             /* every file is one of C-MAPSS */
    GStringChunk *names;
};

/* Both print on standard error what was passed over or set aside. `paths` ends with NULL. */

/* Finds the schema in the files and the options. Fails unless it is known how the lives ended: from
 * events, from --all-failed or --none-failed, or because the files are C-MAPSS's training files.
 * The assets are in the order of their names, so that the order of the rows does not matter. */
struct dataset *dataset_load_training(char *const paths[], const struct dataset_options *options,
                                      GError **error);

/* Reads the files under a model's schema. Only events and --all-failed make a life a failed one. */
struct dataset *dataset_load(char *const paths[], const struct dataset_options *options,
                             const struct schema *schema, GError **error);

static inline gboolean dataset_is_last_life(const struct dataset *dataset, size_t index)
{
    return index + 1 == dataset->count ||
           dataset->origins[index + 1].asset != dataset->origins[index].asset;
}

/* Takes the files as run to failure if they are C-MAPSS's and none has the word "test" in its name,
 * and says whether they are. NASA's test files have the same layout, but stop before the engines
 * fail. */
gboolean dataset_fail_cmapss_engines(struct dataset *dataset, char *const paths[]);

void dataset_free(struct dataset *dataset);

typedef struct dataset dataset_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(dataset_auto, dataset_free)
