/* A predictor in a model file: its tensors, and "network" in the document. docs/models.md lists
 * them. */
#pragma once

#include "core/rul/predictor.h"
#include "daemon/formats/safetensors.h"

void predictor_write(const struct predictor *predictor, struct safetensors *file);

/* Fills a zeroed predictor, which the caller clears either way. */
gboolean predictor_read(struct predictor *predictor, size_t sensors, const struct safetensors *file,
                        GError **error);
