/* The paper's experiment: a mixture beside three models that know only the data. They see the same
 * rows and inputs, and all are held to the same limits. */
#pragma once

#include "core/hme/fit.h"

enum hme_contender {
    CONTENDER_HME,
    CONTENDER_ME,  /* four learned experts and a gate, of four hidden units each */
    CONTENDER_RBF, /* see rbf.h */
    CONTENDER_MLP, /* eight hidden units */
    CONTENDERS,
};

struct hme_score {
    double error;           /* mean absolute, within the limits */
    double unclamped_error; /* the same before the limits */
    double violations;      /* rows that broke a limit before clamping */
};

struct hme_scores {
    /* Rows that the mixture declines are left out of every contender's score. */
    size_t scored, declined;
    struct hme_score of[CONTENDERS];
};

/* Every row must be complete. */
enum hme_fit_result hme_compare(const struct hme_shape *shape, const struct hme_samples *training,
                                const struct hme_samples *testing, uint64_t seed,
                                struct hme_scores *on_training, struct hme_scores *on_testing);
