/* From lives to a model file: the one way, for `ruld train` and for the daemon's retraining. */
#pragma once

#include "core/rul/life.h"
#include "daemon/model/knowledge.h"
#include "daemon/model/model.h"

#define TRAINING_MOST_EPOCHS 100000

struct training_progress {
    size_t epoch, epochs;                  /* every member has finished `epoch`, from 1 */
    double training_loss, validation_loss; /* means over members; the latter may be NaN */
    double seconds_left;
};

/* All zeros is the default preset, on one thread. */
struct training_options {
    gboolean paper;
    double cap; /* in steps: 0 to choose one from the data, infinite for none */
    guint64 seed;
    size_t epochs, members; /* 0 for the preset's */
    size_t threads;         /* they inherit the caller's priority, and do not change the result */

    size_t regimes;     /* 0 to find the number; in the paper preset the experts, 0 for six */
    const float *prior; /* [regimes] shares that add up to 1, or NULL */

    /* For the paper preset. */
    gboolean simple_loss;
    double constraint_weight;    /* 0 for the preset's */
    gboolean stop_on_constraint; /* the validation loss includes the constraint */

    struct knowledge_specs specs;
    const struct model
        *previous; /* or NULL; its specs serve for a role that `specs` leaves empty */

    const json_t *provenance; /* an object whose members are recorded, or NULL */

    /* Called on the calling thread after each epoch, if set. FALSE cancels the training. */
    gboolean (*progress)(const struct training_progress *progress, void *context);
    /* Asked now and then while specs are fitted, which has no epochs; may be NULL. */
    bool (*cancelled)(void *context);
    void *context;
};

/* Fails on divergence and when cancelled. Without a failed life there is no LSTM: then the model is
 * its specs alone, and it fails if there are none. */
GBytes *model_train(const struct schema *schema, const struct life *lives, size_t count,
                    const struct training_options *options, GError **error);
