/* A spec with the mixture that was fitted to it, and its part of a model file. Once fitted or read
 * it never changes, so threads share it, each with a calculator of its own. */
#pragma once

#include "core/hme/fit.h"
#include "daemon/formats/safetensors.h"
#include "daemon/hme/calculator.h"

/* An expert beyond the spec's own is the LSTM that joins a life law. */
#define FITTED_LSTM_NAME "lstm"

struct fitted {
    struct spec *spec;
    struct hme *hme;
};

/* One that has seen no data yet. `shape` is the spec's own, or one derived from it. */
struct fitted *fitted_new(const struct spec *spec, const struct hme_shape *shape);
void fitted_free(struct fitted *fitted);

typedef struct fitted fitted_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fitted_auto, fitted_free)

/* variables: [count, spec->variables]. Free the rows with g_free. */
struct hme_samples fitted_samples(const struct spec *spec, const float *variables, size_t count);

/* Says what a result other than HME_FITTED means. `report` may be NULL. */
gboolean fitted_check(enum hme_fit_result result, const struct hme_fit_report *report,
                      GError **error);

/* Returns the measured target. variables: [spec->variables]; NaN is missing. */
float fitted_predict(const struct fitted *fitted, struct calculator *calculator,
                     const float *variables, struct hme_answer *answer);

/* Each expert's name, weight, validity and value in an answer, as a new array. Values are
 * multiplied by `scale`. */
json_t *fitted_explain(const struct fitted *fitted, const struct hme_answer *answer, double scale);

/* The spec, and what fitting found for each expert, as a new object. */
json_t *fitted_describe(const struct fitted *fitted, double scale);

/* Adds the tensor `name` to the file, and returns the spec for the file's document. */
json_t *fitted_write(const struct fitted *fitted, struct safetensors *file, const char *name);

/* Reads the tensor `name` into a mixture from fitted_new. */
gboolean fitted_read(struct fitted *fitted, const struct safetensors *file, const char *name,
                     GError **error);

/* A model file that holds one mixture and nothing else. */
GBytes *fitted_to_bytes(const struct fitted *fitted);
struct fitted *fitted_from_file(const char *path, GError **error);
