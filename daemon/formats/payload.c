#include "daemon/formats/payload.h"

#include "daemon/error.h"
#include "daemon/formats/collector.h"
#include "daemon/formats/table.h"

#define TEXT_KEPT 200

static void free_rejection(void *data)
{
    struct rejection *rejection = data;
    g_free(rejection->fleet);
    g_free(rejection->reason);
    g_free(rejection->text);
    g_free(rejection);
}

struct intake *intake_new(void)
{
    struct intake *intake = g_new0(struct intake, 1);
    intake->batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    intake->rejections = g_ptr_array_new_with_free_func(free_rejection);
    return intake;
}

void intake_free(struct intake *intake)
{
    if (!intake)
        return;
    g_ptr_array_unref(intake->batches);
    g_ptr_array_unref(intake->rejections);
    json_decref(intake->report);
    g_free(intake);
}

void intake_reject(struct intake *intake, const char *fleet, uint32_t line, const char *reason,
                   const char *text)
{
    if (intake->rejected++ >= PAYLOAD_REJECTIONS_KEPT)
        return;
    g_autofree char *start = g_strndup(text, TEXT_KEPT);
    struct rejection *rejection = g_new(struct rejection, 1);
    *rejection = (struct rejection){
        .fleet = g_strdup(fleet),
        .line = line,
        .reason = g_utf8_make_valid(reason, -1),
        .text = g_utf8_make_valid(start, (gssize)strcspn(start, "\r\n")),
    };
    g_ptr_array_add(intake->rejections, rejection);
}

static gboolean same_fleet(const void *a, const void *b)
{
    return g_str_equal(((const struct batch *)a)->fleet, ((const struct batch *)b)->fleet);
}

void intake_absorb(struct intake *intake, struct intake *part)
{
    while (part->batches->len) {
        g_autoptr(batch_auto) batch = g_ptr_array_steal_index(part->batches, 0);
        guint place;
        if (!g_ptr_array_find_with_equal_func(intake->batches, batch, same_fleet, &place)) {
            g_ptr_array_add(intake->batches, g_steal_pointer(&batch));
            continue;
        }
        for (size_t row = 0; row < batch->count; row++)
            batch_copy_row(g_ptr_array_index(intake->batches, place), batch, row);
    }
    while (part->rejections->len && intake->rejections->len < PAYLOAD_REJECTIONS_KEPT)
        g_ptr_array_add(intake->rejections, g_ptr_array_steal_index(part->rejections, 0));
    intake->rejected += part->rejected;
    intake->ignored += part->ignored;
    intake_free(part);
}

static gboolean read_table(struct collector *collector, GError **error)
{
    const struct payload *payload = collector->payload;
    g_auto(table_options_auto) options = {0};
    if (!table_options_from_query(&options, payload->options, error) ||
        !collector_begin(collector, NULL, error))
        return FALSE;
    const struct schema *schema = collector->point.batch->schema;
    g_autoptr(table_auto) table =
        table_open_bytes(payload->bytes, payload->size, &options, schema, error);
    if (!table)
        return FALSE;
    for (const struct table_row *row; (row = table_next(table, error)); collector->values++) {
        float *values = collector_add_row(collector, row->asset, row->at, row->line, error);
        if (!values)
            return FALSE;
        memcpy(values, row->values, schema->rules.sensors * sizeof *values);
    }
    collector->intake->report = table_report(table);
    return !*error;
}

static gboolean check_yield(struct collector *collector, GError **error)
{
    struct intake *intake = collector->intake;
    const struct payload *payload = collector->payload;
    for (guint i = intake->batches->len; i-- > 0;)
        if (!collector->values || ((struct batch *)intake->batches->pdata[i])->count == 0)
            g_ptr_array_remove_index(intake->batches, i);
    collector->point.batch = NULL;
    if (collector->values || (payload->lenient && intake->rejected))
        return TRUE;
    if (intake->rejected) {
        const struct rejection *first = g_ptr_array_index(intake->rejections, 0);
        return fail(error, RULD_ERROR_INVALID, "row %u: %s", first->line, first->reason);
    }
    GError *cause = g_error_new(RULD_ERROR, RULD_ERROR_INVALID, "it gives no value of any sensor");
    return collector_reject(collector, payload->lenient, 1, payload->bytes, cause, error);
}

struct intake *payload_read(const struct payload *payload, GError **error)
{
    static gboolean (*const readers[])(struct collector *, GError **) = {
        [PAYLOAD_JSON] = json_rows_read,
        [PAYLOAD_TABLE] = read_table,
        [PAYLOAD_LINES] = line_protocol_read,
    };
    g_autoptr(intake_auto) intake = intake_new();
    g_autoptr(GHashTable) batches = g_hash_table_new(g_str_hash, g_str_equal);
    struct collector collector = {.payload = payload, .intake = intake, .batches = batches};
    GError *cause = NULL;
    const gboolean done =
        readers[payload->format](&collector, &cause) && check_yield(&collector, &cause);
    g_free(collector.point.values);
    if (done)
        return g_steal_pointer(&intake);
    table_options_finish_error(&(struct table_options){.request = TRUE}, &cause);
    g_propagate_error(error, cause);
    return NULL;
}
