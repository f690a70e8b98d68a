/* Fits a mixture by the paper's Algorithm 1, in its incremental form: each round takes a batch of
 * rows through the E-step, then moves the gate, the learned experts and the variances one step.
 * Knowledge stays as it is. The same seed gives the same mixture on one machine. */
#pragma once

#include "core/hme/samples.h"

/* With fewer usable rows nothing is learned. */
#define HME_LEAST_ROWS 20

enum hme_fit_result {
    HME_FITTED,
    HME_TOO_FEW_ROWS,
    HME_CANCELLED,
    HME_NO_MEMORY,
};

struct hme_fit_options {
    uint64_t seed;
    bool (*cancelled)(void *context); /* asked now and then; may be NULL */
    void *context;
};

struct hme_fit_report {
    size_t used;
    size_t incomplete; /* rows that lack an input or the target */
    size_t uncovered;  /* complete rows for which no expert is valid */
};

/* Unless the result is HME_FITTED, the mixture is left without data. */
enum hme_fit_result hme_fit(struct hme *hme, const struct hme_samples *samples,
                            const struct hme_fit_options *options, struct hme_fit_report *report);
