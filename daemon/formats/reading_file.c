#include "daemon/formats/reading_file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/error.h"
#include "daemon/formats/payload.h"
#include "daemon/formats/table.h"
#include "daemon/formats/tag_map.h"
#include "daemon/formats/tally.h"
#include "daemon/limits.h"

#define PIECE_VALUES 200000
#define PIECE_BYTES (1 << 20)

struct reading_file {
    const char *path;
    const struct schema *schema;
    struct table *table;

    /* Any other format is read as a series of payloads. */
    FILE *stream;
    off_t size;
    gboolean by_line;
    GString *text;
    uint32_t lines;
    struct payload payload;
    struct tally tally;
    size_t ignored;
};

static gboolean has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

gboolean reading_file_is_table(const char *path)
{
    return !has_extension(path, ".json") && !has_extension(path, ".jsonl") &&
           !has_extension(path, ".ndjson") && !has_extension(path, ".lp");
}

static struct schema *with_map(const struct schema *schema, const char *path, GError **error)
{
    if (!path)
        return schema_ref(schema);
    g_autoptr(json_t) map = tag_map_read(path, error);
    g_autoptr(json_t) settings = json_deep_copy(schema->json);
    tag_map_apply(map, settings);
    return map ? schema_from_json(settings, error) : NULL;
}

static gboolean open_payloads(struct reading_file *file, const struct table_options *options,
                              const char *fleet, GError **error)
{
    const gboolean lines = has_extension(file->path, ".lp");
    file->by_line = !has_extension(file->path, ".json");
    file->payload = (struct payload){
        .format = lines ? PAYLOAD_LINES : PAYLOAD_JSON,
        .fleet = fleet,
        .catalog =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)schema_unref),
        .options = g_hash_table_new(g_str_hash, g_str_equal),
        .lenient = TRUE,
    };
    char *const passed[][2] = {{"asset", options->asset},
                               {"zone", options->zone},
                               {"date-order", options->date_order},
                               {"repeated-hour", options->repeated_hour},
                               {lines ? "precision" : "time-unit", options->time_unit}};
    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++)
        if (passed[i][1])
            g_hash_table_insert(file->payload.options, passed[i][0], passed[i][1]);
    if (options->where || options->ignore)
        return fail(error, RULD_ERROR_INVALID, "%s: --where and --ignore apply to tables only",
                    file->path);
    struct schema *schema = with_map(file->schema, options->map, error);
    if (!schema)
        return FALSE;
    g_hash_table_insert(file->payload.catalog, (char *)fleet, schema);
    struct stat status;
    if (!(file->stream = fopen(file->path, "re")) || fstat(fileno(file->stream), &status) != 0)
        return fail(error, RULD_ERROR_INVALID, "%s: cannot open it: %s", file->path,
                    g_strerror(errno));
    file->size = status.st_size;
    return TRUE;
}

struct reading_file *reading_file_open(const char *path, const struct table_options *options,
                                       const char *fleet, const struct schema *schema,
                                       GError **error)
{
    g_autoptr(reading_file_auto) file = g_new(struct reading_file, 1);
    *file = (struct reading_file){.path = path, .schema = schema, .text = g_string_new(NULL)};
    tally_init(&file->tally, schema);
    if (reading_file_is_table(path) ? !(file->table = table_open(path, options, schema, error))
                                    : !open_payloads(file, options, fleet, error))
        return NULL;
    return g_steal_pointer(&file);
}

void reading_file_free(struct reading_file *file)
{
    if (!file)
        return;
    table_free(file->table);
    g_clear_pointer(&file->stream, fclose);
    g_clear_pointer(&file->payload.catalog, g_hash_table_unref);
    g_clear_pointer(&file->payload.options, g_hash_table_unref);
    g_string_free(file->text, TRUE);
    tally_clear(&file->tally);
    g_free(file);
}

static void append_merging(struct batch *batch, const char *asset, struct position at,
                           uint32_t line, const float *values)
{
    const size_t sensors = batch->schema->rules.sensors, last = batch->count - 1;
    gboolean joins = batch->count && position_compare(batch->rows[last].at, at) == 0 &&
                     g_str_equal(batch->rows[last].asset, asset);
    for (size_t i = 0; joins && i < sensors; i++)
        joins = value_is_absent(values[i]) || value_is_absent(batch_values(batch, last)[i]);
    values_merge(joins ? batch_values(batch, last) : batch_add(batch, asset, at, line), values,
                 sensors);
}

/* Reads whole lines up to the size of a piece, or else all of the file; and counts the lines. */
static gboolean read_text(struct reading_file *file, GError **error)
{
    g_string_truncate(file->text, 0);
    for (int byte; (byte = getc_unlocked(file->stream)) != EOF;) {
        g_string_append_c(file->text, (char)byte);
        file->lines += byte == '\n';
        if (byte == '\n' && file->by_line && file->text->len >= PIECE_BYTES)
            break;
        if (file->text->len > LIMIT_BODY_BYTES)
            return fail(error, RULD_ERROR_TOO_LARGE,
                        "past %zu MiB, JSON must have one object a line, in a file named .ndjson",
                        LIMIT_BODY_BYTES >> 20);
    }
    return !ferror(file->stream) ||
           fail(error, RULD_ERROR_INVALID, "cannot read it: %s", g_strerror(errno));
}

static gboolean next_payload(struct reading_file *file, struct batch *batch, GError **error)
{
    const uint32_t before = file->lines;
    if (!read_text(file, error) ||
        (file->tally.rows && strspn(file->text->str, " \t\r\n") == file->text->len))
        return FALSE;
    file->payload.bytes = file->text->str;
    file->payload.size = file->text->len;
    g_autoptr(intake_auto) intake = payload_read(&file->payload, error);
    if (!intake)
        return FALSE;
    if (intake->rejected) {
        const struct rejection *first = g_ptr_array_index(intake->rejections, 0);
        const gboolean lines = file->payload.format == PAYLOAD_LINES;
        if (lines || before == 0)
            return fail(error, RULD_ERROR_INVALID, "%s %u: %s", lines ? "line" : "row",
                        before + first->line, first->reason);
        return fail(error, RULD_ERROR_INVALID, "row %u, counted from line %u: %s", first->line,
                    before + 1, first->reason);
    }
    file->ignored += intake->ignored;
    const struct batch *piece = g_ptr_array_index(intake->batches, 0);
    for (size_t i = 0; i < piece->count; i++, file->tally.rows++) {
        const struct batch_row *row = &piece->rows[i];
        const float *values = batch_values(piece, i);
        append_merging(batch, row->asset, row->at, before + row->line, values);
        for (size_t sensor = 0; sensor < file->schema->rules.sensors; sensor++) {
            if (isfinite(values[sensor]))
                tally_value(tally_sensor(&file->tally, sensor), values[sensor], row->at.clock);
            else if (!value_is_absent(values[sensor]))
                tally_missing(&file->tally, sensor, "null, a word or a bad quality");
        }
    }
    return TRUE;
}

gboolean reading_file_next(struct reading_file *file, struct batch *batch, GError **error)
{
    if (!file->table) {
        const gboolean more = next_payload(file, batch, error);
        g_prefix_error(error, "%s: ", file->path);
        return more;
    }
    const size_t rows = PIECE_VALUES / (file->schema->rules.sensors + 8);
    size_t read = 0;
    for (const struct table_row *row; read < rows && (row = table_next(file->table, error)); read++)
        append_merging(batch, row->asset, row->at, row->line, row->values);
    return read && !*error;
}

double reading_file_progress(const struct reading_file *file)
{
    if (file->table)
        return table_progress(file->table);
    return file->size ? (double)ftello(file->stream) / (double)file->size : 0;
}

json_t *reading_file_report(const struct reading_file *file)
{
    return file->table ? table_report(file->table)
                       : tally_to_json(&file->tally, file->schema->rules.clock);
}

char *reading_file_remarks(const struct reading_file *file)
{
    if (file->table)
        return table_remarks(file->table);
    g_autofree char *remarks = tally_remarks(&file->tally, file->schema);
    return file->ignored
               ? g_strdup_printf("%sfields that are no sensor: %zu\n", remarks, file->ignored)
               : g_steal_pointer(&remarks);
}
