/* Readings of one fleet as they arrived, whatever the format and the transport.
 * One thread uses a batch at a time. */
#pragma once

#include "daemon/formats/schema.h"

struct batch_row {
    const char *asset;  /* a checked name; the batch owns it */
    struct position at; /* the run may be RUN_UNSTATED */
    uint32_t line;      /* where it stood in its file or request, from 1 */
};

struct batch {
    char *fleet;           /* NULL for a file read offline */
    struct schema *schema; /* gives the order of the values */
    size_t count;
    struct batch_row *rows; /* [count] */
    float *values;          /* [count, sensors] finite, bad or absent */
    size_t capacity;
    GStringChunk *names;
};

struct batch *batch_new(const char *fleet, const struct schema *schema);
void batch_free(struct batch *batch);

typedef struct batch batch_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(batch_auto, batch_free)

/* Adds a row and returns its values, all absent. They move with the next call. */
float *batch_add(struct batch *batch, const char *asset, struct position at, uint32_t line);

/* Adds a row of another batch that has the same sensors. */
void batch_copy_row(struct batch *batch, const struct batch *from, size_t row);

static inline float *batch_values(const struct batch *batch, size_t row)
{
    return batch->values + row * batch->schema->rules.sensors;
}
