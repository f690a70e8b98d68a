/* Readings out. A worker writes a page each time the client has taken the last, so an export of any
 * size needs little memory, and a stalled one holds no transaction open. */
#include "daemon/formats/clock.h"
#include "daemon/formats/csv_write.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"
#include "daemon/log.h"
#include "daemon/store/catalog.h"
#include "daemon/store/cursor.h"

#define PAGE_BYTES ((size_t)256 << 10)

enum export_format {
    EXPORT_CSV,
    EXPORT_NDJSON,
    EXPORT_JSON
};

static const char *const format_names[] = {"csv", "ndjson", "json", NULL};
static const char *const media_types[] = {"text/csv; charset=utf-8", "application/x-ndjson",
                                          "application/json"};

struct export
{
    struct request *request;
    uint32_t fleet;
    struct schema *schema;
    struct selection selection;
    size_t format;

    GArray *assets; /* struct listed_asset; NULL until the first page */
    gboolean with_runs;
    GPtrArray *keys; /* for JSON: each sensor's, with its punctuation */
    size_t next_asset;
    struct snapshot *snapshot; /* of the asset under way */
    struct position unwritten;
    size_t rows;
    gboolean ended;
    GString *page;
};

static void clear_export(void *data)
{
    struct export *export = data;
    schema_unref(export->schema);
    snapshot_free(export->snapshot);
    g_clear_pointer(&export->assets, g_array_unref);
    g_clear_pointer(&export->keys, g_ptr_array_unref);
    if (export->page)
        g_string_free(export->page, TRUE);
}

static char *json_quoted(const char *before, const char *text, const char *after)
{
    g_autoptr(json_t) string = json_string(text);
    GString *quoted = g_string_new(before);
    json_append(quoted, string);
    return g_string_free(g_string_append(quoted, after), FALSE);
}

static void begin(struct store_reader *reader, struct export *export)
{
    const struct schema *schema = export->schema;
    export->assets = store_find_assets(reader, export->fleet, export->selection.asset);
    for (guint i = 0; i < export->assets->len; i++)
        export->with_runs |= g_array_index(export->assets, struct listed_asset, i).last.run > 0;
    export->keys = g_ptr_array_new_with_free_func(g_free);
    for (char **name = schema->sensors; *name; name++)
        g_ptr_array_add(export->keys, json_quoted(",", *name, ":"));
    if (export->format == EXPORT_JSON)
        g_string_append_c(export->page, '[');
    if (export->format != EXPORT_CSV)
        return;
    g_string_append_printf(export->page, "asset,%s%s", schema_clock_field(schema),
                           export->with_runs ? ",run" : "");
    for (char **name = schema->sensors; *name; name++)
        csv_append_text(g_string_append_c(export->page, ','), *name);
    g_string_append_c(export->page, '\n');
}

/* What each row of the asset begins with, up to its clock value. */
static char *row_start(const struct export *export, const char *asset)
{
    if (export->format != EXPORT_CSV)
        return json_quoted("{\"asset\":", asset,
                           export->schema->rules.clock == CLOCK_TIME ? ",\"time\":\""
                                                                     : ",\"cycle\":");
    GString *start = g_string_new(NULL);
    csv_append_text(start, asset);
    return g_string_free(g_string_append_c(start, ','), FALSE);
}

static void write_row(struct export *export, const char *start, const struct record *record)
{
    const struct step_rules *rules = &export->schema->rules;
    const gboolean csv = export->format == EXPORT_CSV;
    GString *page = export->page;
    if (export->format == EXPORT_JSON)
        g_string_append(page, export->rows ? ",\n" : "\n");
    export->rows++;
    char clock[CLOCK_TEXT_SIZE];
    clock_to_text(rules->clock, record->clock, clock);
    g_string_append(g_string_append(page, start), clock);
    if (!csv && rules->clock == CLOCK_TIME)
        g_string_append_c(page, '"');
    if (export->with_runs)
        g_string_append_printf(page, "%s%u", csv ? "," : ",\"run\":", record->run);
    for (size_t i = 0; i < rules->sensors; i++) {
        const float value = record->values[i];
        if (csv)
            g_string_append_c(page, ',');
        else if (!value_is_absent(value))
            g_string_append(g_string_append(page, export->keys->pdata[i]),
                            isnan(value) ? "null" : "");
        csv_append_float(page, value);
    }
    if (!csv)
        g_string_append_c(page, '}');
    if (export->format != EXPORT_JSON)
        g_string_append_c(page, '\n');
}

/* Returns whether the asset is finished. */
static gboolean write_asset(struct store_reader *reader, struct export *export, const char *name)
{
    const struct selection *selection = &export->selection;
    const struct position end = {.clock = selection->to,
                                 .run = selection->run == RUN_UNSTATED ? export->snapshot->last.run
                                                                       : selection->run};
    g_autofree char *start = row_start(export, name);
    g_auto(cursor_auto) cursor =
        cursor_open(reader, export->snapshot, SERIES_READINGS, export->unwritten);
    for (const struct record *record; (record = cursor_peek(&cursor)); cursor_next(&cursor)) {
        export->unwritten = record_position(record);
        if (position_compare(export->unwritten, end) > 0)
            break;
        if (export->page->len >= PAGE_BYTES)
            return FALSE;
        if (record->clock >= selection->from && record->clock <= selection->to)
            write_row(export, start, record);
    }
    return TRUE;
}

static gboolean write_page(struct store_reader *reader, void *data, GError **error)
{
    struct export *export = data;
    const struct selection *selection = &export->selection;
    g_string_truncate(export->page, 0);
    if (!export->assets)
        begin(reader, export);
    for (; export->next_asset < export->assets->len; export->next_asset++) {
        const struct listed_asset *asset =
            &g_array_index(export->assets, struct listed_asset, export->next_asset);
        if (!export->snapshot) {
            export->snapshot = snapshot_take(reader, asset->id, export->schema->rules.sensors);
            export->unwritten =
                (struct position){.clock = selection->from,
                                  .run = selection->run == RUN_UNSTATED ? 0 : selection->run};
        }
        if (!write_asset(reader, export, asset->name))
            return store_reader_check(reader, error);
        g_clear_pointer(&export->snapshot, snapshot_free);
    }
    if (export->format == EXPORT_JSON)
        g_string_append(export->page, "\n]\n");
    export->ended = TRUE;
    return store_reader_check(reader, error);
}

static void send_page(void *data, const GError *error)
{
    struct export *export = data;
    if (error)
        log_error("an export broke off: %s", error->message);
    else
        reply_write(export->request, export->page->str, export->page->len);
    if (error || export->ended)
        reply_end(export->request, !error);
}

static void ask_for_page(void *data)
{
    struct export *export = data;
    pool_submit(request_site(export->request)->readers, write_page, send_page, export);
}

static size_t accepted_format(const char *accept)
{
    if (!accept || strstr(accept, "csv") || strstr(accept, "*/*"))
        return EXPORT_CSV;
    if (strstr(accept, "ndjson"))
        return EXPORT_NDJSON;
    return strstr(accept, "json") ? EXPORT_JSON : EXPORT_CSV;
}

gboolean get_readings(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    struct export *export = request_state(request, sizeof *export, clear_export);
    export->format = accepted_format(request_header(request, "Accept"));
    if (!fleet ||
        !argument_selection(request, fleet->settings->schema, &export->selection, error) ||
        !argument_choice(request, "format", format_names, &export->format, error) ||
        (export->selection.asset && !fleet_asset(fleet, export->selection.asset, error)))
        return FALSE;
    export->request = request;
    export->fleet = fleet->id;
    export->schema = schema_ref(fleet->settings->schema);
    export->page = g_string_new(NULL);
    reply_stream(request, media_types[export->format],
                 &(struct stream){.drained = ask_for_page, .data = export});
    return TRUE;
}
