/* The mixtures that a model carries beside its LSTM, or without one: expected values, whose
 * residuals follow the sensors among the LSTM's inputs, and a life law. Once fitted or read it
 * never changes, so threads share it, each with calculators of its own. */
#pragma once

#include "daemon/hme/expectation.h"
#include "daemon/hme/life_law.h"

#define MOST_EXPECTATIONS 32

/* Whoever fills it owns the specs; a copy is a view. */
struct knowledge_specs {
    size_t expectations;
    struct spec *expectation[MOST_EXPECTATIONS];
    struct spec *life_law; /* or NULL */
};

/* Fills a zeroed struct from an array of specs and from one spec, either of which may be NULL. */
gboolean knowledge_specs_from_json(struct knowledge_specs *specs, const json_t *expected,
                                   const json_t *life_law, GError **error);
void knowledge_specs_clear(struct knowledge_specs *specs);

typedef struct knowledge_specs knowledge_specs_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(knowledge_specs_auto, knowledge_specs_clear)

struct knowledge {
    struct knowledge_specs specs;
    struct expectation expectation[MOST_EXPECTATIONS];
    struct life_law law; /* all zeros without one */
    size_t sensors;
    size_t residuals;
    size_t residual_of[MOST_EXPECTATIONS]; /* [residuals] which expectation's */
};

struct knowledge_calculators {
    struct calculator *expectation[MOST_EXPECTATIONS];
    struct calculator *law;
};

/* These two fill a zeroed struct, which the caller clears either way. */
gboolean knowledge_init(struct knowledge *knowledge, const struct knowledge_specs *specs,
                        const struct schema *schema, GError **error);
gboolean knowledge_read(struct knowledge *knowledge, const struct safetensors *file,
                        const struct schema *schema, GError **error);
void knowledge_clear(struct knowledge *knowledge);

typedef struct knowledge knowledge_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(knowledge_auto, knowledge_clear)

void knowledge_write(const struct knowledge *knowledge, struct safetensors *file);

/* Adds "expected" and "life_law", as far as it has them, to a model's description. */
void knowledge_describe(const struct knowledge *knowledge, json_t *description);

struct knowledge_calculators knowledge_calculators_new(const struct knowledge *knowledge);
void knowledge_calculators_clear(struct knowledge_calculators *calculators);

static inline size_t knowledge_inputs(const struct knowledge *knowledge)
{
    return knowledge->sensors + knowledge->residuals;
}

/* From values [steps, sensors] to the LSTM's inputs [steps, knowledge_inputs]. */
void knowledge_extend(const struct knowledge *knowledge,
                      const struct knowledge_calculators *calculators, const float *values,
                      size_t steps, float *inputs);
