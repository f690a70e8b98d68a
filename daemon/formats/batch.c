#include "daemon/formats/batch.h"

struct batch *batch_new(const char *fleet, const struct schema *schema)
{
    struct batch *batch = g_new0(struct batch, 1);
    batch->fleet = g_strdup(fleet);
    batch->schema = schema_ref(schema);
    batch->names = g_string_chunk_new(1024);
    return batch;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    g_string_chunk_free(batch->names);
    schema_unref(batch->schema);
    g_free(batch->values);
    g_free(batch->rows);
    g_free(batch->fleet);
    g_free(batch);
}

float *batch_add(struct batch *batch, const char *asset, struct position at, uint32_t line)
{
    const size_t sensors = batch->schema->rules.sensors;
    if (batch->count == batch->capacity) {
        batch->capacity = batch->capacity * 2 + 4;
        batch->rows = g_renew(struct batch_row, batch->rows, batch->capacity);
        batch->values = g_renew(float, batch->values, batch->capacity *sensors);
    }
    const char *name = batch->count ? batch->rows[batch->count - 1].asset : NULL;
    if (!name || strcmp(name, asset) != 0)
        name = g_string_chunk_insert(batch->names, asset);
    batch->rows[batch->count] = (struct batch_row){.asset = name, .at = at, .line = line};
    float *values = batch_values(batch, batch->count++);
    for (size_t i = 0; i < sensors; i++)
        values[i] = value_absent();
    return values;
}

void batch_copy_row(struct batch *batch, const struct batch *from, size_t row)
{
    const struct batch_row *source = &from->rows[row];
    memcpy(batch_add(batch, source->asset, source->at, source->line), batch_values(from, row),
           from->schema->rules.sensors * sizeof(float));
}
