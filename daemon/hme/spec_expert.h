/* The parts of the spec reader that deal with one expert or network. */
#pragma once

#include "daemon/hme/spec.h"

/* Adds the expert to a spec whose inputs are known. Its formula is not compiled here. */
gboolean spec_add_expert(struct spec *spec, const json_t *json, GError **error);

/* Reads "hidden" and "inputs" from an object, which may be NULL. */
gboolean spec_read_network(const struct spec *spec, const json_t *json,
                           struct hme_network_shape *network, GError **error);

/* Reads a list of distinct inputs into `chosen`, leaving its hidden units alone. */
gboolean spec_read_inputs(const struct spec *spec, const json_t *list, const char *key,
                          struct hme_network_shape *chosen, GError **error);

/* Reads [lowest, highest] or one side of it: a number, or null for `open`. */
gboolean spec_read_bound(const json_t *json, float open, float *bound);
