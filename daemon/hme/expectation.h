/* A mixture in its first role in a fleet's model: what one sensor should show, given the others. */
#pragma once

#include "core/rul/life.h"
#include "daemon/hme/binding.h"
#include "daemon/hme/fitted.h"

struct expectation {
    struct fitted *fitted;
    struct binding binding;
    size_t sensors;
    char *unit; /* or NULL */
};

/* It has seen no data yet. Clear it even if this fails. */
gboolean expectation_init(struct expectation *expectation, const struct spec *spec,
                          const struct schema *schema, GError **error);
void expectation_clear(struct expectation *expectation);

/* Fits it to healthy steps: the first half of each life, or all of them if no life failed. With too
 * few, it keeps to its knowledge, and fails only if it has none. */
gboolean expectation_fit(struct expectation *expectation, const struct life *lives, size_t count,
                         const struct hme_fit_options *options, GError **error);

/* Measured less expected, for one step's values [sensors]; NaN if either is unknown. */
float expectation_residual(const struct expectation *expectation, struct calculator *calculator,
                           const float *values);

/* The same with its reasons, as a new object. */
json_t *expectation_explain(const struct expectation *expectation, struct calculator *calculator,
                            const float *values);
