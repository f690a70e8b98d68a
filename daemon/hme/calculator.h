/* Evaluates a spec's formulas and tables. muparser keeps working state in a parser, so each thread
 * needs a calculator of its own. The spec must outlive it. */
#pragma once

#include "daemon/hme/spec.h"

struct calculator;

/* Fails only for a spec that is still being read. */
struct calculator *calculator_new(const struct spec *spec, GError **error);
void calculator_free(struct calculator *calculator);

typedef struct calculator calculator_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(calculator_auto, calculator_free)

/* Returns the target at `variables`. known: [experts], NaN for one without formula or table.
 * limits: [2]. Whatever needs a missing variable is NaN. Allocates nothing. */
float calculator_run(struct calculator *calculator, const float *variables, float *known,
                     float *limits);
