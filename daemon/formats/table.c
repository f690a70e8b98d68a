#include "daemon/error.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/quality.h"
#include "daemon/formats/table_layout.h"
#include "daemon/formats/tag_map.h"

static gboolean take_options(struct table *table, const char *path, GError **error)
{
    const struct table_options *options = table->options;
    g_auto(GStrv) patterns = table_option_items(options->ignore);
    for (char **pattern = patterns; *pattern; pattern++)
        g_ptr_array_add(table->ignored, g_pattern_spec_new(*pattern));
    table->good = options->good_qualities ? table_option_items(options->good_qualities) : NULL;
    table->asset = g_strdup(options->asset);
    if (options->asset_per_file && path && !table->asset) {
        table->asset = g_path_get_basename(path);
        if (g_str_has_suffix(table->asset, ".gz"))
            *strrchr(table->asset, '.') = '\0';
        char *extension = strrchr(table->asset, '.');
        if (extension)
            *extension = '\0';
    }
    if (!options->map)
        return TRUE;
    table->map = tag_map_read(options->map, error);
    table->tags = json_object();
    const char *tag;
    json_t *target;
    json_object_foreach (table->map, tag, target) {
        g_autofree char *lower = g_ascii_strdown(tag, -1);
        const json_t *earlier = json_object_get(table->tags, lower);
        if (earlier && !json_equal(earlier, target))
            return fail(error, RULD_ERROR_INVALID,
                        "%s maps the tag \"%s\" twice; letter case does not count", options->map,
                        tag);
        json_object_set(table->tags, lower, target);
    }
    return table->map != NULL;
}

static gboolean read_position(struct table *table, GError **error);

/* Adds what the first row's clock will need, so that one refusal tells all. */
static void add_clock_problem(struct table *table, GError *error)
{
    struct sheet *sheet = table->sheet;
    const uint32_t header_line = sheet->header_line;
    g_autoptr(GError) cause = NULL;
    while (sheet_next(sheet, &cause) && sheet->wordy)
        ;
    table->row.asset = "";
    if (cause || sheet->ended || sheet->header_line != header_line || read_position(table, &cause))
        return;
    g_autofree char *first = error->message;
    error->message =
        g_strdup_printf("%s. Also, on line %u: %s", first, sheet->row->line, cause->message);
}

struct table *table_open_source(const struct source *source, const struct table_options *options,
                                const struct schema *schema, GError **error)
{
    g_autoptr(table_auto) table = g_new(struct table, 1);
    *table = (struct table){
        .options = options,
        .schema = schema,
        .ignored = g_ptr_array_new_with_free_func((GDestroyNotify)g_pattern_spec_free),
        .bindings = g_array_new(FALSE, FALSE, sizeof(struct binding)),
        .latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .values = g_array_new(FALSE, FALSE, sizeof(float)),
    };
    tally_init(&table->tally, schema);
    if (!take_options(table, source->path, error) ||
        !(table->sheet = sheet_open(source, options, table_knows, table, error)))
        return NULL;
    GError *cause = NULL;
    if (table_lay_out(table, &cause))
        return g_steal_pointer(&table);
    if (table->lacks_asset)
        add_clock_problem(table, cause);
    sheet_fail(table->sheet, cause, error);
    return NULL;
}

struct table *table_open(const char *path, const struct table_options *options,
                         const struct schema *schema, GError **error)
{
    return table_open_source(&(struct source){.path = path}, options, schema, error);
}

struct table *table_open_bytes(const char *bytes, size_t size, const struct table_options *options,
                               const struct schema *schema, GError **error)
{
    return table_open_source(&(struct source){.bytes = bytes, .size = size}, options, schema,
                             error);
}

void table_free(struct table *table)
{
    if (!table)
        return;
    sheet_free(table->sheet);
    json_decref(table->map);
    json_decref(table->tags);
    g_ptr_array_unref(table->ignored);
    g_strfreev(table->good);
    g_free(table->asset);
    tally_clear(&table->tally);
    rising_clear(&table->rising);
    g_array_unref(table->bindings);
    g_hash_table_unref(table->latest);
    g_array_unref(table->values);
    g_free(table);
}

static struct binding *binding_at(const struct table *table, size_t place)
{
    return &g_array_index(table->bindings, struct binding, place);
}

/* Takes the row as the columns' units, if it is words alone between the header and the values. */
static gboolean take_units(struct table *table)
{
    struct sheet *sheet = table->sheet;
    if (!sheet->wordy || table->tally.rows ||
        (table->options->request && g_ascii_isalnum(*sheet_cell(sheet, table->roles.asset))))
        return FALSE;
    for (size_t i = 0; i < sheet->width; i++) {
        const char *cell = sheet_cell(sheet, (int)i);
        cell += strspn(cell, "[(");
        if (!sheet->columns[i].unit && *cell && *cell != '-')
            sheet->columns[i].unit = g_strndup(cell, strcspn(cell, "])"));
    }
    return TRUE;
}

/* Moves to the next line that has values for us. */
static gboolean next_line(struct table *table, GError **error)
{
    struct sheet *sheet = table->sheet;
    const struct roles *roles = &table->roles;
    while (sheet_next(sheet, error)) {
        if (sheet->header_is_new && !table_lay_out(table, error))
            return FALSE;
        if (take_units(table) || !sheet_row_is_wanted(sheet))
            continue;
        const int clock = roles->date != NO_COLUMN ? roles->date : MAX(roles->time, roles->cycle);
        if (sheet_row_is_aside(sheet, clock, roles->asset)) {
            table->tally.asides++;
            continue;
        }
        if (roles->tag != NO_COLUMN) {
            const char *tag = sheet_cell(sheet, roles->tag);
            if (!table_bind(table, tag, tag, binding_at(table, 0), error))
                return FALSE;
            if (binding_at(table, 0)->sensor == NO_SENSOR)
                continue;
        }
        return sheet->row->count >= table->needed_cells ||
               fail(
                   error, RULD_ERROR_INVALID,
                   "the row has %zu cells and the header %zu; is it cut short? An empty cell keeps "
                   "its separator",
                   sheet->row->count, sheet->width);
    }
    return FALSE;
}

static struct position *latest_of(struct table *table, const char *asset)
{
    struct position *latest = g_hash_table_lookup(table->latest, asset);
    if (!latest) {
        latest = g_new(struct position, 1);
        *latest = (struct position){.run = RUN_UNSTATED - 1}; /* before cycle 1, and no row's */
        g_hash_table_insert(table->latest, g_strdup(asset), latest);
    }
    return latest;
}

/* Repeats are a sign of times that have lost their seconds, or of a wrong column of assets. */
static void note_position(struct table *table)
{
    if (table->options->request)
        return;
    struct position *latest = latest_of(table, table->row.asset);
    table->repeats +=
        table->roles.tag == NO_COLUMN && position_compare(*latest, table->row.at) == 0;
    *latest = table->row.at;
    rising_note_row(&table->rising, table->sheet, table->row.asset);
}

static gboolean read_position(struct table *table, GError **error)
{
    struct sheet *sheet = table->sheet;
    const struct roles *roles = &table->roles;
    struct table_row *row = &table->row;
    if (table->clock == CLOCK_TIME) {
        row->at.run = 0;
        if (sheet_time(sheet, roles->time, roles->date, row->asset, sheet_cell(sheet, roles->tag),
                       &row->at.clock, error))
            return TRUE;
        double number;
        if (!table->schema && roles->time != sheet->parts[PART_YEAR] &&
            sheet_check_digits(sheet, roles->time, NULL) &&
            sheet_number(sheet, roles->time, &number, NULL) == CELL_NUMBER) {
            g_autofree char *message = (*error)->message;
            (*error)->message = g_strconcat(message, ", or use cycles: --count-rows", NULL);
        }
        return FALSE;
    }
    double cycle, run;
    if (roles->cycle == NO_COLUMN)
        cycle = (double)latest_of(table, row->asset)->clock + 1;
    else if (!sheet_check_digits(sheet, roles->cycle, error) ||
             !sheet_number(sheet, roles->cycle, &cycle, error))
        return FALSE;
    row->at.run = RUN_UNSTATED;
    const enum cell_kind stated = sheet_number(sheet, roles->run, &run, error);
    return stated && clock_cycle_from_number(cycle, &row->at.clock, error) &&
           (stated == CELL_EMPTY || clock_run_from_number(run, &row->at.run, error));
}

static gboolean read_labels(struct table *table, GError **error)
{
    double condition;
    if (!sheet_number(table->sheet, table->roles.rul, &table->row.rul, error) ||
        !sheet_number(table->sheet, table->roles.condition, &condition, error))
        return FALSE;
    table->row.condition = condition > -0.5 && condition < 1e9 ? (int)lround(condition) : -1;
    return TRUE;
}

static gboolean judge_quality(const struct table *table, const char *quality, gboolean *good,
                              GError **error)
{
    *good = !table->good && quality_word_is_good(quality);
    for (char **word = table->good; word && *word; word++)
        *good |= g_ascii_strcasecmp(quality, *word) == 0;
    if (table->good || !g_ascii_isdigit(quality[*quality == '-']))
        return TRUE;
    return fail(
        error, RULD_ERROR_INVALID,
        "the quality %.60s is a number, and tools disagree on those; say which is good with "
        "--good-quality NUMBER, or leave its column out with --ignore NAME",
        quality);
}

/* In a long table, each value may state its unit. */
static gboolean take_row_unit(const struct table *table, struct sensor_tally *sensor,
                              GError **error)
{
    const char *unit = sheet_cell(table->sheet, table->roles.unit);
    if (*unit && !sensor->unit)
        sensor->unit = g_strdup(unit);
    return !*unit || g_ascii_strcasecmp(unit, sensor->unit) == 0 ||
           fail(
               error, RULD_ERROR_INVALID,
               "\"%s\" is in %.60s here and in %.60s above, and nothing is converted; export it in "
               "one unit, or if these are the same, say --ignore %.60s",
               sensor->name, unit, sensor->unit, table->sheet->columns[table->roles.unit].header);
}

static gboolean read_value(struct table *table, const struct binding *binding, float *value,
                           GError **error)
{
    struct sheet *sheet = table->sheet;
    const char *quality =
        sheet_cell(sheet, binding->quality != NO_COLUMN ? binding->quality : table->roles.quality);
    gboolean good = TRUE;
    if (*quality && !judge_quality(table, quality, &good, error))
        return FALSE;
    *value = NAN;
    if (!good) {
        char cause[256];
        g_snprintf(cause, sizeof cause, "quality %s",
                   g_utf8_strlen(quality, -1) > 60 ? "" : quality);
        tally_missing(&table->tally, binding->sensor, cause);
        return TRUE;
    }
    double number;
    const enum cell_kind kind = sheet_number(sheet, binding->column, &number, error);
    struct sensor_tally *sensor = tally_sensor(&table->tally, binding->sensor);
    const struct column *column = &sheet->columns[binding->column];
    if (kind == CELL_EMPTY) {
        *value = value_absent();
    } else if (isfinite((float)number)) {
        if (!take_row_unit(table, sensor, error))
            return FALSE;
        if (!sensor->unit && sensor->count == 0 && column->unit && table->roles.tag == NO_COLUMN)
            sensor->unit = g_strdup(column->unit);
        tally_value(sensor, *value = (float)number, table->row.at.clock);
    } else if (kind == CELL_NUMBER && table->options->request) {
        return fail(error, RULD_ERROR_INVALID, "\"%s\" is %.60s, which is too large for a float",
                    sensor->name, sheet_cell(sheet, binding->column));
    } else if (kind != CELL_REFUSED) {
        const char *word = sheet_cell(sheet, binding->column);
        table->garbled |= g_ascii_isdigit(*word);
        tally_missing(&table->tally, binding->sensor, word);
    }
    return kind != CELL_REFUSED;
}

/* Reads the line's next group of columns, which share an asset. */
static gboolean read_row(struct table *table, gboolean *given, GError **error)
{
    struct table_row *row = &table->row;
    const char *mapped = binding_at(table, table->next_binding)->asset;
    row->asset = mapped ?: table->asset ?: sheet_asset(table->sheet, table->roles.asset);
    row->line = table->sheet->row->line;
    if (!schema_check_name(row->asset, "asset", error) ||
        (table->next_binding == 0 && !(read_position(table, error) && read_labels(table, error))))
        return FALSE;
    g_array_set_size(table->values, table->tally.sensors->len);
    float *values = (float *)table->values->data;
    row->values = values;
    memset(values, 0xff, table->values->len * sizeof(float));
    G_STATIC_ASSERT(VALUE_ABSENT_BITS == UINT32_MAX);
    *given = !mapped;
    for (; table->next_binding < table->bindings->len; table->next_binding++) {
        const struct binding *binding = binding_at(table, table->next_binding);
        if (binding->asset != mapped && g_strcmp0(binding->asset, mapped) != 0)
            return TRUE;
        if (!read_value(table, binding, &values[binding->sensor], error))
            return FALSE;
        *given |= !value_is_absent(values[binding->sensor]);
    }
    table->next_binding = 0;
    return TRUE;
}

static gboolean check_yield(const struct table *table, GError **error)
{
    for (size_t i = 0; i < table->tally.sensors->len; i++) {
        const struct sensor_tally *sensor = tally_sensor(&table->tally, i);
        /* A live sender may have nothing to say but that its sensors have failed. */
        if (sensor->count || (sensor->missing && table->options->request && !table->garbled))
            return TRUE;
    }
    if (table->tally.rows == 0 && json_object_size(table->tally.passed_over) == 0)
        return fail(error, RULD_ERROR_INVALID, "the table has no rows%s",
                    table->options->where ? " that pass the filter" : " below its header");
    g_autofree char *remarks = tally_remarks(&table->tally, table->schema);
    return fail(error, RULD_ERROR_INVALID, "the table gives no value of any sensor; %s",
                g_strdelimit(g_strchomp(remarks), "\n", ' '));
}

static gboolean check_rising(const struct table *table, GError **error)
{
    const int column = rising_column(&table->rising);
    if (column == NO_COLUMN)
        return TRUE;
    const char *name = table->sheet->columns[column].header;
    return fail(error, RULD_ERROR_INVALID,
                "no column is known to give the time or cycle, but \"%.60s\" rises like one; say "
                "--cycle-column '%.60s', or --time-column '%.60s' with a --time-unit such as h or "
                "d; or if it is no clock, --count-rows",
                name, name, name);
}

const struct table_row *table_next(struct table *table, GError **error)
{
    GError *cause = NULL;
    gboolean given = FALSE;
    while ((table->next_binding || next_line(table, &cause)) && read_row(table, &given, &cause)) {
        if (given) {
            table->tally.rows++;
            note_position(table);
            return &table->row;
        }
    }
    if (cause || !check_yield(table, &cause) || !check_rising(table, &cause))
        sheet_fail(table->sheet, cause, error);
    return NULL;
}

gboolean table_is_cmapss(const struct table *table)
{
    return table->sheet->cmapss;
}

double table_progress(const struct table *table)
{
    return cells_progress(table->sheet->cells);
}

static const char *header_of(const struct table *table, int column)
{
    return column == NO_COLUMN ? NULL : table->sheet->columns[column].header;
}

json_t *table_report(const struct table *table)
{
    const struct roles *roles = &table->roles;
    const char *layout = table->sheet->cmapss      ? "C-MAPSS"
                         : roles->tag == NO_COLUMN ? "wide"
                                                   : "long";
    json_t *report =
        json_pack("{ss ss? ss?}", "layout", layout, "asset", header_of(table, roles->asset),
                  "clock", header_of(table, MAX(roles->time, roles->cycle)));
    json_object_update_new(report, tally_to_json(&table->tally, table->clock));
    return report;
}

char *table_remarks(const struct table *table)
{
    g_autofree char *remarks = tally_remarks(&table->tally, table->schema);
    GString *text = g_string_new(remarks);
    if (table->clock == CLOCK_CYCLE && table->roles.cycle == NO_COLUMN &&
        !table->options->count_rows)
        g_string_append(text, "no column gives a time or cycle, so rows count as cycles\n");
    if (table->repeats)
        g_string_append_printf(text,
                               "rows that repeat the %s of their asset's row before, and replace "
                               "its values: %" G_GUINT64_FORMAT "\n",
                               table->clock == CLOCK_TIME ? "time" : "cycle", table->repeats);
    return g_string_free(text, FALSE);
}
