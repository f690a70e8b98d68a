#include "daemon/formats/collector.h"

#include "daemon/error.h"
#include "daemon/formats/cell_number.h"
#include "daemon/limits.h"

#define LIMIT_REJECTED_LINES 100000

const char *collector_option(const struct collector *collector, const char *name)
{
    GHashTable *options = collector->payload->options;
    return options ? g_hash_table_lookup(options, name) : NULL;
}

static const char *choose_fleet(const struct collector *collector, const char *named,
                                GError **error)
{
    const struct payload *payload = collector->payload;
    const gboolean exists = named && g_hash_table_contains(payload->catalog, named);
    if (payload->fleet && exists && !g_str_equal(named, payload->fleet))
        return fail_null(error, RULD_ERROR_INVALID,
                         "it names the fleet \"%s\" but was sent to \"%s\"", named, payload->fleet);
    if (payload->fleet || exists)
        return payload->fleet ? payload->fleet : named;
    static const char *const options[] = {"db", "bucket"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        const char *fleet = collector_option(collector, options[i]);
        if (fleet && g_hash_table_contains(payload->catalog, fleet))
            return fleet;
    }
    if (!named)
        return fail_null(error, RULD_ERROR_INVALID,
                         "it names no fleet; add \"fleet\", or give its topic a fleet");
    return fail_null(
        error, RULD_ERROR_INVALID,
        "there is no fleet \"%.200s\"; create it, or name a fleet as the database, the "
        "bucket or the topic's fleet",
        named);
}

static struct batch *find_batch(struct collector *collector, const char *named, GError **error)
{
    if (collector->latest && named && g_str_equal(named, collector->latest->fleet))
        return collector->latest;
    const char *fleet = choose_fleet(collector, named, error);
    if (!fleet)
        return NULL;
    struct batch *batch = g_hash_table_lookup(collector->batches, fleet);
    if (!batch) {
        const struct schema *schema = g_hash_table_lookup(collector->payload->catalog, fleet);
        if (!schema)
            return fail_null(error, RULD_ERROR_NOT_FOUND, "there is no fleet \"%.200s\"", fleet);
        batch = batch_new(fleet, schema);
        g_ptr_array_add(collector->intake->batches, batch);
        g_hash_table_insert(collector->batches, batch->fleet, batch);
    }
    return collector->latest = batch;
}

gboolean collector_begin(struct collector *collector, const char *named, GError **error)
{
    struct point *point = &collector->point;
    *point = (struct point){.batch = find_batch(collector, named, error),
                            .asset = collector_option(collector, "asset"),
                            .values = point->values,
                            .capacity = point->capacity};
    if (!point->batch)
        return FALSE;
    point->at.run = point->batch->schema->rules.clock == CLOCK_CYCLE ? RUN_UNSTATED : 0;
    return TRUE;
}

gboolean collector_resolve(const struct collector *collector, const char *name,
                           struct point_value *target)
{
    const struct schema *schema = collector->point.batch->schema;
    const ptrdiff_t sensor = schema_find_sensor(schema, name);
    const struct tag *tag = sensor < 0 ? g_hash_table_lookup(schema->tags, name) : NULL;
    *target = tag ? (struct point_value){.asset = tag->asset, .sensor = tag->sensor}
                  : (struct point_value){.sensor = (size_t)sensor};
    return tag || sensor >= 0;
}

gboolean collector_resolve_tag(const struct collector *collector, const char *key, const char *text,
                               struct point_value *target)
{
    return collector_resolve(collector, text, target) &&
           (target->asset || g_ascii_strcasecmp(key, "sensor") == 0);
}

static const char *sensor_name(const struct collector *collector, const struct point_value *target)
{
    return collector->point.batch->schema->sensors[target->sensor];
}

gboolean collector_add_number(struct collector *collector, const struct point_value *target,
                              double number, GError **error)
{
    struct point *point = &collector->point;
    if (isinf((float)number))
        return fail(error, RULD_ERROR_INVALID, "\"%s\" is %g, which is too large for a float",
                    sensor_name(collector, target), number);
    if (point->count == point->capacity) {
        if (point->count >= LIMIT_BATCH_VALUES / 64)
            return fail(error, RULD_ERROR_INVALID, "it has too many fields");
        point->capacity = point->capacity * 2 + 32;
        point->values = g_renew(struct point_value, point->values, point->capacity);
    }
    point->values[point->count++] = (struct point_value){
        .asset = target->asset, .sensor = target->sensor, .value = (float)number};
    return TRUE;
}

gboolean collector_add_text(struct collector *collector, const struct point_value *target,
                            const char *text, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    if (!*trimmed)
        return TRUE;
    const char mark = cell_number_mark(trimmed);
    const char *unit;
    double number;
    if (!cell_number_read(trimmed, mark ? mark : '.', &number, &unit))
        return collector_add_number(collector, target,
                                    cell_number_boolean(trimmed, &number) ? number : NAN, error);
    if (*unit || (!mark && strchr(trimmed, ',')))
        return fail(error, RULD_ERROR_INVALID, "\"%s\" is the text \"%.60s\"; send a plain number",
                    sensor_name(collector, target), trimmed);
    return collector_add_number(collector, target, number, error);
}

gboolean collector_stamp(struct collector *collector, GError **error)
{
    collector->point.at.clock = collector->payload->received_us;
    return collector->payload->received_us ||
           fail(error, RULD_ERROR_INVALID,
                "it has no time, and being retained or in a file it may be of any age");
}

float *collector_add_row(struct collector *collector, const char *asset, struct position at,
                         uint32_t line, GError **error)
{
    struct batch *batch = collector->point.batch;
    collector->cells += batch->schema->rules.sensors + sizeof(struct batch_row) / sizeof(float);
    if (collector->cells > LIMIT_BATCH_VALUES)
        return fail_null(
            error, RULD_ERROR_TOO_LARGE,
            "one request may hold %zu million values (rows times the fleet's sensors); "
            "split it, or use ruld import",
            LIMIT_BATCH_VALUES >> 20);
    return batch_add(batch, asset, at, line);
}

gboolean collector_end(struct collector *collector, uint32_t line, GError **error)
{
    const struct point *point = &collector->point;
    gboolean own = point->count == 0;
    for (size_t i = 0; i < point->count && !own; i++)
        own = !point->values[i].asset;
    if (own && !point->asset)
        return fail(error, RULD_ERROR_INVALID,
                    "\"asset\" is missing, and the fleet's tags do not give it");
    if (own && !schema_check_name(point->asset, "asset", error))
        return FALSE;
    float *values = NULL;
    for (size_t i = 0; i < point->count; i++) {
        const struct point_value *value = &point->values[i];
        if (i == 0 || (value->asset != value[-1].asset && g_strcmp0(value->asset, value[-1].asset)))
            values =
                collector_add_row(collector, value->asset ?: point->asset, point->at, line, error);
        if (!values)
            return FALSE;
        values[value->sensor] = point->bad ? NAN : value->value;
    }
    collector->values += point->count;
    collector->intake->ignored += point->ignored;
    return point->count || collector_add_row(collector, point->asset, point->at, line, error);
}

gboolean collector_reject(struct collector *collector, gboolean lenient, uint32_t line,
                          const char *text, GError *cause, GError **error)
{
    if (!lenient || cause->code == RULD_ERROR_TOO_LARGE) {
        const gboolean lines = collector->payload->format == PAYLOAD_LINES;
        g_propagate_prefixed_error(error, cause, "%s %u: ", lines ? "line" : "row", line);
        return FALSE;
    }
    const struct batch *batch = collector->point.batch;
    intake_reject(collector->intake, batch ? batch->fleet : NULL, line, cause->message, text);
    g_error_free(cause);
    const struct rejection *first = g_ptr_array_index(collector->intake->rejections, 0);
    return collector->intake->rejected <= LIMIT_REJECTED_LINES ||
           fail(error, RULD_ERROR_TOO_LARGE,
                "more than %d lines are bad, so none is stored; line %u: %s", LIMIT_REJECTED_LINES,
                first->line, first->reason);
}
