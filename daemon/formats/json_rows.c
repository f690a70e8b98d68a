/* Readings in JSON: our flat rows, Telegraf's metrics and Kepware's values. The elements of an
 * array and the lines of NDJSON are parsed one at a time, so that a large body costs little memory.
 */
#include "daemon/error.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/collector.h"
#include "daemon/formats/number.h"
#include "daemon/formats/quality.h"
#include "daemon/formats/time_reader.h"

#define LIMIT_OBJECT_BYTES ((size_t)4 << 20)

struct reader {
    struct collector *collector;
    struct point *point;
    struct time_reader times;
    const char *at, *end;
    uint32_t row;

    /* What the point at hand says of itself; each may be NULL. */
    const json_t *clock, *run;
    char asset[CLOCK_TEXT_SIZE];
};

static gboolean is_key(const char *key, const char *name)
{
    return g_ascii_strcasecmp(key, name) == 0;
}

static gboolean begin(struct reader *reader, const json_t *fleet, GError **error)
{
    reader->clock = reader->run = NULL;
    return collector_begin(reader->collector, json_string_value(fleet), error) &&
           reader->point->batch;
}

static gboolean by_cycle(const struct reader *reader)
{
    return reader->point->batch->schema->rules.clock == CLOCK_CYCLE;
}

/* Takes a member that describes the point; FALSE if it is another. */
static gboolean describe(struct reader *reader, const char *key, const json_t *value)
{
    if (is_key(key, "asset"))
        reader->point->asset = json_scalar_text(value, reader->asset);
    else if (by_cycle(reader) ? is_key(key, "cycle")
                              : is_key(key, "time") || is_key(key, "timestamp"))
        reader->clock = json_is_null(value) ? NULL : value;
    else if (is_key(key, "run"))
        reader->run = json_is_null(value) ? NULL : value;
    else
        return FALSE;
    return TRUE;
}

static gboolean add_value(struct reader *reader, const struct point_value *target,
                          const json_t *value, GError **error)
{
    if (json_is_string(value))
        return collector_add_text(reader->collector, target, json_string_value(value), error);
    if (json_is_object(value) || json_is_array(value))
        return fail(error, RULD_ERROR_INVALID, "\"%s\" must be a number, or null if it is missing",
                    reader->point->batch->schema->sensors[target->sensor]);
    const double number = json_is_boolean(value) ? json_is_true(value) : json_number_value(value);
    return collector_add_number(reader->collector, target, json_is_null(value) ? NAN : number,
                                error);
}

static double as_number(const json_t *value)
{
    double number = json_number_value(value);
    const char *end =
        json_is_string(value) ? number_scan(json_string_value(value), '.', &number) : NULL;
    return json_is_number(value) || (end && !*end) ? number : NAN;
}

static gboolean finish(struct reader *reader, gboolean may_stamp, GError **error)
{
    struct point *point = reader->point;
    char buffer[CLOCK_TEXT_SIZE];
    if (!reader->clock && (by_cycle(reader) || !may_stamp))
        return fail(error, RULD_ERROR_INVALID, "\"%s\" is missing",
                    schema_clock_field(point->batch->schema));
    if (by_cycle(reader)) {
        if (!clock_cycle_from_number(as_number(reader->clock), &point->at.clock, error) ||
            (reader->run && !clock_run_from_number(as_number(reader->run), &point->at.run, error)))
            return FALSE;
    } else if (!reader->clock) {
        if (!collector_stamp(reader->collector, error))
            return FALSE;
    } else if (!time_reader_read(&reader->times, json_scalar_text(reader->clock, buffer) ?: "",
                                 point->asset ?: "", "", &point->at.clock, error)) {
        g_prefix_error(error, "\"time\": ");
        return FALSE;
    }
    return collector_end(reader->collector, reader->row, error);
}

static gboolean read_flat(struct reader *reader, json_t *row, GError **error)
{
    if (!json_is_object(row))
        return fail(error, RULD_ERROR_INVALID,
                    "a reading is an object with \"asset\", \"time\" or \"cycle\", and sensors");
    const json_t *fleet = json_object_get(row, "fleet");
    if (!begin(reader, fleet, error))
        return FALSE;
    const gboolean lenient = reader->collector->payload->lenient;
    const char *key;
    json_t *value;
    json_object_foreach (row, key, value) {
        struct point_value target;
        if (collector_resolve(reader->collector, key, &target)) {
            if (!add_value(reader, &target, value, error))
                return FALSE;
        } else if (!describe(reader, key, value) && !g_str_equal(key, "fleet")) {
            if (!lenient)
                return fail(
                    error, RULD_ERROR_INVALID,
                    "\"%.200s\" is neither a sensor nor a tag of this fleet, whose clock is "
                    "\"%s\"; add it to the fleet, or leave it out",
                    key, schema_clock_field(reader->point->batch->schema));
            reader->point->ignored++;
        }
    }
    if (reader->point->count == 0 && reader->point->ignored)
        return fail(error, RULD_ERROR_INVALID, NO_FIELD_IS_SENSOR);
    return finish(reader, lenient, error);
}

static gboolean read_quality(struct reader *reader, const json_t *value, GError **error)
{
    const char *word =
        json_is_boolean(value) ? json_is_true(value) ? "true" : "false" : json_string_value(value);
    if (!word || g_ascii_isdigit(*word))
        return fail(error, RULD_ERROR_INVALID, QUALITY_IS_NUMBER);
    reader->point->bad = !quality_word_is_good(word);
    return TRUE;
}

static gboolean read_metric(struct reader *reader, json_t *metric, GError **error)
{
    if (!begin(reader, json_object_get(metric, "name"), error))
        return FALSE;
    if (!by_cycle(reader))
        reader->clock = json_object_get(metric, "timestamp");
    struct point_value tag_target, target;
    gboolean tagged = FALSE;
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(metric, "tags"), key, value) {
        if (is_key(key, "quality") && !read_quality(reader, value, error))
            return FALSE;
        if (!describe(reader, key, value) && !tagged && json_is_string(value))
            tagged = collector_resolve_tag(reader->collector, key, json_string_value(value),
                                           &tag_target);
    }
    json_object_foreach (json_object_get(metric, "fields"), key, value) {
        gboolean fine = TRUE;
        if (collector_resolve(reader->collector, key, &target))
            fine = add_value(reader, &target, value, error);
        else if (tagged && is_key(key, "value"))
            fine = add_value(reader, &tag_target, value, error);
        else if (is_key(key, "quality"))
            fine = read_quality(reader, value, error);
        else if ((!by_cycle(reader) && !is_key(key, "asset")) || !describe(reader, key, value))
            reader->point->ignored++;
        if (!fine)
            return FALSE;
    }
    if (reader->point->count == 0)
        return fail(error, RULD_ERROR_INVALID, NO_FIELD_IS_SENSOR);
    return finish(reader, TRUE, error);
}

static gboolean read_tag_value(struct reader *reader, json_t *entry, GError **error)
{
    if (!begin(reader, NULL, error))
        return FALSE;
    if (by_cycle(reader))
        return fail(error, RULD_ERROR_INVALID, "Kepware's values need a fleet with a time clock");
    const char *id = json_string_value(json_object_get(entry, "id"));
    const json_t *value = json_object_get(entry, "v"), *quality = json_object_get(entry, "q");
    struct point_value target;
    if (!id || !value)
        return fail(error, RULD_ERROR_INVALID, "each of \"values\" needs \"id\", \"v\" and \"t\"");
    if (!collector_resolve(reader->collector, id, &target))
        return fail(error, RULD_ERROR_INVALID, "\"%.200s\" is not among the fleet's tags", id);
    reader->clock = json_object_get(entry, "t");
    return (!quality || read_quality(reader, quality, error)) &&
           add_value(reader, &target, reader->point->bad ? json_null() : value, error) &&
           (reader->point->count == 0 || finish(reader, FALSE, error));
}

/* Reads one entry; if `alone`, a mistake in it does not fail the others. */
static gboolean read_entry(struct reader *reader, json_t *entry, gboolean alone,
                           gboolean (*read)(struct reader *, json_t *, GError **), GError **error)
{
    reader->row++;
    reader->point->batch = NULL;
    GError *cause = NULL;
    if (read(reader, entry, &cause))
        return TRUE;
    table_options_finish_error(&(struct table_options){.request = TRUE}, &cause);
    const gboolean shown = alone && reader->collector->intake->rejected < PAYLOAD_REJECTIONS_KEPT;
    g_autoptr(GString) text = shown ? json_write(entry) : g_string_new(NULL);
    return collector_reject(reader->collector, alone, reader->row, text->str, cause, error);
}

static gboolean read_document(struct reader *reader, json_t *document, GError **error)
{
    if (json_is_object(json_object_get(document, "fields")))
        return read_entry(reader, document, TRUE, read_metric, error);
    json_t *metrics = json_object_get(document, "metrics");
    json_t *entries = metrics ? metrics : json_object_get(document, "values");
    if (!json_is_array(entries))
        return read_entry(reader, document, reader->collector->payload->lenient, read_flat, error);
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!read_entry(reader, json_array_get(entries, i), TRUE,
                        metrics ? read_metric : read_tag_value, error))
            return FALSE;
    return TRUE;
}

static gboolean take(struct reader *reader, char expected)
{
    reader->at += strspn(reader->at, " \t\r\n");
    const gboolean found = *reader->at == expected && reader->at < reader->end;
    reader->at += found;
    return found;
}

/* Parses the next value. After a failure, the reader stands where a line of NDJSON may begin. */
static json_t *parse(struct reader *reader, GError **error)
{
    const char *start = reader->at += strspn(reader->at, " \t\r\n");
    const size_t size = MIN((size_t)(reader->end - start), LIMIT_OBJECT_BYTES);
    json_error_t cause;
    json_t *value =
        json_loadb(start, size, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &cause);
    reader->at += cause.position;
    if (value)
        return value;
    if ((size_t)cause.position >= LIMIT_OBJECT_BYTES)
        return fail_null(error, RULD_ERROR_TOO_LARGE,
                         "one JSON object may be %zu MiB at most; send smaller batches",
                         LIMIT_OBJECT_BYTES >> 20);
    reader->at = memrchr(start, '\n', (size_t)cause.position)
                     ?: memchr(reader->at, '\n', (size_t)(reader->end - reader->at)) ?: reader->end;
    if (*start == ']')
        return fail_null(error, RULD_ERROR_INVALID, "it is not valid JSON: a comma ends the array");
    const gboolean not_finite = strstr(cause.text, "'NaN'") || strstr(cause.text, "'Infinity'");
    return fail_null(error, RULD_ERROR_INVALID, "it is not valid JSON in UTF-8: %s%s", cause.text,
                     not_finite ? "; send null for a missing value" : "");
}

static gboolean read_documents(struct reader *reader, GError **error)
{
    const gboolean lenient = reader->collector->payload->lenient;
    for (gboolean listed = FALSE;;) {
        if (!listed && take(reader, '[') && !(listed = !take(reader, ']')))
            continue;
        if (!listed && reader->at == reader->end)
            return TRUE;
        const char *start = reader->at;
        GError *cause = NULL;
        g_autoptr(json_t) document = parse(reader, &cause);
        if (document && !read_document(reader, document, error))
            return FALSE;
        if (document && listed && !take(reader, ',') && (listed = !take(reader, ']')))
            g_set_error(&cause, RULD_ERROR, RULD_ERROR_INVALID,
                        "it is not valid JSON: a comma or the array's end should come here");
        reader->point->batch = NULL;
        if (cause &&
            !collector_reject(reader->collector, lenient, ++reader->row, start, cause, error))
            return FALSE;
        if (cause && listed)
            return TRUE;
    }
}

gboolean json_rows_read(struct collector *collector, GError **error)
{
    const struct payload *payload = collector->payload;
    struct reader reader = {
        .collector = collector,
        .point = &collector->point,
        .at = payload_text(payload),
        .end = payload->bytes + payload->size,
    };
    g_auto(table_options_auto) options = {0};
    const gboolean done = table_options_from_query(&options, payload->options, error) &&
                          time_reader_init(&reader.times, &options, error) &&
                          read_documents(&reader, error);
    time_reader_clear(&reader.times);
    return done;
}
