/* A mixture in its second role in a fleet's model: a law for RUL, alone or mixed with the LSTM. The
 * spec has age and RUL in the users' unit; the calls below have them in steps. */
#pragma once

#include "core/hme/life_mixture.h"
#include "core/rul/life.h"
#include "daemon/hme/binding.h"
#include "daemon/hme/fitted.h"

struct life_law {
    struct fitted *fitted;
    struct binding binding;
    struct life_mixture mixture;
    size_t sensors;
    float units_per_step;
    size_t state_floats; /* of one life, all zeros at its start: the means of averaged inputs */
};

/* It has seen no data yet, and has no cap. Clear it even if this fails. */
gboolean life_law_init(struct life_law *law, const struct spec *spec, const struct schema *schema,
                       GError **error);
void life_law_clear(struct life_law *law);

/* Fills predictions [steps] for a life from an LSTM that did not train on it; FALSE if none. */
typedef gboolean held_out_predictor(void *context, size_t life, struct prediction *predictions);

/* Fits the gate. With too few steps to do so, the weights follow validity. */
gboolean life_law_fit(struct life_law *law, const struct life *lives, size_t count,
                      held_out_predictor *predict, void *context,
                      const struct hme_fit_options *options, GError **error);

/* Takes one step's values [sensors] into `state`, in place. If `mixed`, the prediction is the
 * LSTM's on entry. Allocates nothing. */
void life_law_advance(const struct life_law *law, struct calculator *calculator,
                      const float *values, float age, float *state, gboolean mixed,
                      struct prediction *prediction, struct hme_answer *answer);

/* What life_law_advance gave, as a new object in users' units. */
json_t *life_law_explain(const struct life_law *law, const struct prediction *prediction,
                         const struct hme_answer *answer);
