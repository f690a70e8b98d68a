/* The container of model files: safetensors, with float32 tensors and one JSON document.
 *
 * The header's "__metadata__" holds "sha256", "format_version", and the document as text under
 * "ruld". The checksum is that of the whole file with its own 64 digits replaced by zeros. */
#pragma once

#include "daemon/formats/json.h"

#define SAFETENSORS_FORMAT_VERSION 1

/* A set of named tensors. Once filled, any thread may read it. */
struct safetensors;

struct safetensors *safetensors_new(void);
void safetensors_free(struct safetensors *file);

typedef struct safetensors safetensors_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(safetensors_auto, safetensors_free)

/* The document: an object that the file owns, empty at first. Its "kind" says what it holds. */
json_t *safetensors_document(const struct safetensors *file);

/* Copies in a matrix [rows, columns], or with `rows` 0 a vector [columns]. */
void safetensors_add(struct safetensors *file, const char *name, size_t rows, size_t columns,
                     const float *values);

GBytes *safetensors_to_bytes(const struct safetensors *file);

/* Refuses a cut, damaged, foreign or newer file, and says which. */
struct safetensors *safetensors_from_bytes(GBytes *bytes, GError **error);

/* Copies out a tensor, which must have that shape and only finite values. */
gboolean safetensors_get(const struct safetensors *file, const char *name, size_t rows,
                         size_t columns, float *values, GError **error);

/* How many floats all tensors hold: a bound on what an honest document can ask a reader for. */
size_t safetensors_floats(const struct safetensors *file);
