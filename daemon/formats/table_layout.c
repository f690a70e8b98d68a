#include "daemon/formats/table_layout.h"

#include "daemon/error.h"
#include "daemon/limits.h"

#define USUAL_TAG                                                                                  \
    " tag tagname tagpath path varname sensor sensorname field variable metric signal parameter "  \
    "channel name measurement "
#define USUAL_VALUE " value varvalue reading "
#define USUAL_UNIT " uom unitofmeasure engunits engineeringunits einheit units unit "
#define USUAL_QUALITY " quality qualitycode validity "
#define USUAL_RUL " rul remainingusefullife "
#define USUAL_ROW_NUMBER " unnamed0 index row rownumber id "
#define CMAPSS_FIRST_SENSOR 5

static const json_t *find_in_map(const struct table *table, const char *name)
{
    if (!table->tags)
        return NULL;
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return json_object_get(table->tags, lower);
}

static gboolean is_expected(const struct table *table, const char *name)
{
    return find_in_map(table, name) ||
           (table->schema && (schema_find_sensor(table->schema, name) >= 0 ||
                              g_hash_table_contains(table->schema->tags, name)));
}

gboolean table_knows(const struct column *column, void *context)
{
    const struct table *table = context;
    const struct table_options *options = table->options;
    const char *const stated[] = {options->asset_column, options->time_column,
                                  options->date_column,  options->cycle_column,
                                  options->tag_column,   options->value_column};
    for (size_t i = 0; i < G_N_ELEMENTS(stated); i++)
        if (column_is_named(column, stated[i]))
            return TRUE;
    return is_expected(table, column->header) || is_expected(table, column->name) ||
           column_is_usual(
               column,
               USUAL_ASSET USUAL_TIME USUAL_DATE USUAL_CYCLE USUAL_RUN USUAL_TAG USUAL_VALUE);
}

static gboolean is_ignored(const struct table *table, const char *name)
{
    if (table->ignored->len == 0)
        return FALSE;
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (guint i = 0; i < table->ignored->len; i++)
        if (g_pattern_spec_match_string(g_ptr_array_index(table->ignored, i), lower))
            return TRUE;
    return FALSE;
}

static gboolean has_row_asset(const struct table *table)
{
    return table->asset || table->roles.asset != NO_COLUMN;
}

static size_t find_sensor(struct table *table, const char *name, const char *short_name)
{
    if (!table->schema)
        return tally_discover(&table->tally, short_name);
    const ptrdiff_t sensor = schema_find_sensor(table->schema, name);
    return (size_t)(sensor >= 0 ? sensor : schema_find_sensor(table->schema, short_name));
}

gboolean table_bind(struct table *table, const char *name, const char *short_name,
                    struct binding *binding, GError **error)
{
    binding->sensor = NO_SENSOR;
    binding->asset = NULL;
    if (is_ignored(table, name) || is_ignored(table, short_name))
        return TRUE;
    const json_t *target = find_in_map(table, name) ?: find_in_map(table, short_name);
    GHashTable *tags = table->schema ? table->schema->tags : NULL;
    const struct tag *tag =
        tags ? g_hash_table_lookup(tags, name) ?: g_hash_table_lookup(tags, short_name) : NULL;
    if (target) {
        const char *sensor = json_string_value(json_object_get(target, "sensor"));
        binding->asset = json_string_value(json_object_get(target, "asset"));
        binding->sensor =
            is_ignored(table, sensor) ? NO_SENSOR : find_sensor(table, sensor, sensor);
    } else if (tag) {
        binding->asset = tag->asset;
        binding->sensor = tag->sensor;
    } else if (has_row_asset(table) && *name) {
        binding->sensor = find_sensor(table, name, short_name);
    }
    if (table->tally.sensors->len > LIMIT_COLUMNS)
        return fail(error, RULD_ERROR_TOO_LARGE,
                    "there are more than %d tags; choose among them with --map FILE",
                    LIMIT_COLUMNS);
    if (binding->sensor != NO_SENSOR)
        return TRUE;
    if (table->options->request && !table->sheet->cmapss)
        return fail(
            error, RULD_ERROR_INVALID,
            "\"%.200s\" is neither a sensor nor a tag of this fleet; add it to the fleet, or "
            "leave it out with --ignore NAME",
            name);
    tally_pass_over(&table->tally, name);
    return TRUE;
}

static gboolean choose_clock(struct table *table, GError **error)
{
    const struct table_options *options = table->options;
    struct roles *roles = &table->roles;
    const gboolean says_time = options->time_column || options->date_column || options->time_unit;
    const gboolean says_cycle = options->cycle_column || options->count_rows;
    if (!sheet_find_role(table->sheet, options->cycle_column, USUAL_CYCLE, table->schema,
                         &roles->cycle, error))
        return FALSE;
    gboolean by_cycle = says_cycle || (roles->cycle != NO_COLUMN && !says_time && !options->step);
    if (table->schema)
        by_cycle = table->schema->rules.clock == CLOCK_CYCLE;
    if (!by_cycle && says_cycle)
        return fail(error, RULD_ERROR_INVALID, "these readings need times, not cycles");
    if (options->count_rows || !by_cycle)
        roles->cycle = NO_COLUMN;
    table->clock = CLOCK_CYCLE;
    if (roles->cycle != NO_COLUMN || options->count_rows)
        return TRUE;
    if (!sheet_find_time(table->sheet, options->time_column, options->date_column, table->schema,
                         &roles->time, &roles->date, error))
        return FALSE;
    if (roles->time != NO_COLUMN && !by_cycle) {
        table->clock = CLOCK_TIME;
        return TRUE;
    }
    if (!by_cycle && (table->schema || options->step))
        return sheet_fail_lacking(table->sheet, "no column gives the time",
                                  "name it with --time-column NAME", error);
    if (roles->time == NO_COLUMN && !options->request)
        return TRUE;
    return sheet_fail_lacking(table->sheet, "no column gives the cycle",
                              options->request
                                  ? "name it with --cycle-column NAME"
                                  : "name it with --cycle-column NAME, or say --count-rows",
                              error);
}

static gboolean find_roles(struct table *table, GError **error)
{
    const struct table_options *options = table->options;
    const struct sheet *sheet = table->sheet;
    const struct schema *schema = table->schema;
    struct roles *roles = &table->roles;
    roles->time = roles->date = NO_COLUMN;
    if (!sheet_find_role(sheet, options->asset_column, USUAL_ASSET, schema, &roles->asset, error) ||
        !sheet_find_role(sheet, options->tag_column, USUAL_TAG, schema, &roles->tag, error) ||
        !sheet_find_role(sheet, options->value_column, USUAL_VALUE, schema, &roles->value, error) ||
        !sheet_find_role(sheet, NULL, USUAL_RUN, schema, &roles->run, error) ||
        !sheet_find_role(sheet, NULL, USUAL_RUL, schema, &roles->rul, error) ||
        !sheet_find_role(sheet, sheet->cmapss ? "altitude" : options->condition_column, " ", schema,
                         &roles->condition, error))
        return FALSE;
    if (roles->tag == NO_COLUMN || roles->value == NO_COLUMN) {
        if (options->tag_column || options->value_column)
            return sheet_fail_lacking(sheet, "one value a row needs both tags and values",
                                      "give --tag-column NAME and --value-column NAME", error);
        roles->tag = roles->value = NO_COLUMN;
    }
    /* Beside a column of values, "unit" is their unit of measure. */
    if (roles->value != NO_COLUMN && roles->asset != NO_COLUMN && !options->asset_column &&
        column_is_usual(&sheet->columns[roles->asset], " unit "))
        roles->asset = NO_COLUMN;
    if (table->asset && roles->asset != NO_COLUMN && !options->asset_column &&
        is_ignored(table, sheet->columns[roles->asset].header))
        roles->asset = NO_COLUMN;
    if (table->asset && roles->asset != NO_COLUMN)
        return fail(error, RULD_ERROR_INVALID,
                    "the column \"%.60s\" names the assets already; to use another name, leave it "
                    "out with --ignore NAME",
                    sheet->columns[roles->asset].header);
    const char *qualities = roles->tag == NO_COLUMN ? USUAL_QUALITY : USUAL_QUALITY "status ";
    if (!sheet_find_role(sheet, options->quality_column, qualities, schema, &roles->quality, error))
        return FALSE;
    if (roles->tag == NO_COLUMN ||
        !sheet_find_role(sheet, NULL, USUAL_UNIT, NULL, &roles->unit, NULL) ||
        roles->unit == roles->asset)
        roles->unit = NO_COLUMN;
    int *const optional[] = {&roles->quality, &roles->run, &roles->unit};
    for (size_t i = 0; i < G_N_ELEMENTS(optional); i++)
        if (*optional[i] != NO_COLUMN && is_ignored(table, sheet->columns[*optional[i]].header))
            *optional[i] = NO_COLUMN;
    return choose_clock(table, error);
}

static gboolean has_role(const struct table *table, int column)
{
    const struct roles *roles = &table->roles;
    const int all[] = {roles->asset, roles->time,      roles->date, roles->cycle, roles->run,
                       roles->rul,   roles->condition, roles->tag,  roles->value, roles->quality};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i] == column)
            return TRUE;
    for (size_t i = 0; i < TIME_PARTS; i++)
        if (table->sheet->parts[i] == column)
            return TRUE;
    return sheet_filters_by(table->sheet, column);
}

/* What the header says of other columns: who shares a short name, and whose quality is where. */
struct neighbours {
    GHashTable *name_counts; /* by key */
    GHashTable *qualities;   /* key to column, from 1 */
};

static gboolean is_quality_of_other(const struct table *table, const struct neighbours *neighbours,
                                    const struct column *column)
{
    if (!g_str_has_suffix(column->key, "quality") || is_expected(table, column->name))
        return FALSE;
    g_autofree char *owner = g_strndup(column->key, strlen(column->key) - strlen("quality"));
    return *owner && g_hash_table_contains(neighbours->name_counts, owner);
}

static gboolean bind_column(struct table *table, const struct neighbours *neighbours, int place,
                            GError **error)
{
    const struct column *column = &table->sheet->columns[place];
    if (has_role(table, place) || !*column->header ||
        (g_str_equal(column->header, "#") && !is_expected(table, "#")) ||
        (table->sheet->cmapss && place < CMAPSS_FIRST_SENSOR) ||
        is_quality_of_other(table, neighbours, column))
        return TRUE;
    if (!table->schema && !is_expected(table, column->header) &&
        column_is_usual(column,
                        USUAL_ASSET USUAL_TIME USUAL_DATE USUAL_CYCLE USUAL_RUN USUAL_ROW_NUMBER))
        return TRUE;
    const gboolean alone =
        g_hash_table_lookup(neighbours->name_counts, column->key) == GINT_TO_POINTER(1);
    g_autofree char *quality_key = g_strconcat(column->key, "quality", NULL);
    struct binding binding = {
        .column = place,
        .quality = GPOINTER_TO_INT(g_hash_table_lookup(neighbours->qualities, quality_key)) - 1};
    if (!table_bind(table, column->header, alone || table->schema ? column->name : column->header,
                    &binding, error))
        return FALSE;
    if (binding.sensor != NO_SENSOR)
        g_array_append_val(table->bindings, binding);
    return TRUE;
}

static int compare_bindings(const void *first, const void *second)
{
    const struct binding *a = first, *b = second;
    return g_strcmp0(a->asset, b->asset) ?: (a->sensor > b->sensor) - (a->sensor < b->sensor);
}

static gboolean bind_columns(struct table *table, GError **error)
{
    const struct sheet *sheet = table->sheet;
    g_autoptr(GHashTable) name_counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) qualities = g_hash_table_new(g_str_hash, g_str_equal);
    const struct neighbours neighbours = {name_counts, qualities};
    for (size_t i = 0; i < sheet->width; i++) {
        char *key = sheet->columns[i].key;
        const int count = GPOINTER_TO_INT(g_hash_table_lookup(name_counts, key));
        g_hash_table_insert(name_counts, key, GINT_TO_POINTER(count + 1));
    }
    for (size_t i = 0; i < sheet->width; i++)
        if (is_quality_of_other(table, &neighbours, &sheet->columns[i]) &&
            !is_ignored(table, sheet->columns[i].header))
            g_hash_table_insert(qualities, sheet->columns[i].key, GINT_TO_POINTER(i + 1));
    for (size_t i = 0; i < sheet->width; i++)
        if (!bind_column(table, &neighbours, (int)i, error))
            return FALSE;
    g_array_sort(table->bindings, compare_bindings);
    const struct binding *all = (const struct binding *)table->bindings->data;
    for (guint i = 1; i < table->bindings->len; i++)
        if (compare_bindings(&all[i - 1], &all[i]) == 0)
            return fail(error, RULD_ERROR_INVALID,
                        "columns %d and %d both give the sensor \"%s\"; rename or remove one",
                        all[i - 1].column + 1, all[i].column + 1,
                        tally_sensor(&table->tally, all[i].sensor)->name);
    return TRUE;
}

static gboolean fail_without_asset(const struct table *table, GError **error)
{
    const int unit = table->roles.unit;
    if (unit != NO_COLUMN && column_is_usual(&table->sheet->columns[unit], USUAL_ASSET))
        return sheet_fail_lacking(
            table->sheet,
            "no column gives the asset, as \"unit\" beside values is their unit of measure",
            "if it names the assets, say --asset-column unit, and otherwise give --asset NAME or "
            "map the tags",
            error);
    return sheet_fail_lacking(
        table->sheet, "no column gives the asset",
        table->options->request
            ? "name it with --asset-column NAME, give --asset NAME, or map the tags in the fleet"
            : "name it with --asset-column NAME, or give --asset NAME, --asset-per-file or --map "
              "FILE",
        error);
}

/* Where rows count as cycles for want of anything else, the clock may have a name that is unknown.
 */
static void watch_for_clock(struct table *table)
{
    rising_clear(&table->rising);
    if (table->clock != CLOCK_CYCLE || table->roles.cycle != NO_COLUMN ||
        table->options->count_rows)
        return;
    for (size_t i = 0; i < table->sheet->width; i++) {
        const struct column *column = &table->sheet->columns[i];
        if (*column->key && !has_role(table, (int)i) &&
            !column_is_usual(column, USUAL_ROW_NUMBER) && !is_ignored(table, column->header) &&
            !is_ignored(table, column->name) && !is_expected(table, column->header) &&
            !is_expected(table, column->name))
            rising_watch(&table->rising, (int)i);
    }
}

gboolean table_lay_out(struct table *table, GError **error)
{
    struct sheet *sheet = table->sheet;
    const struct roles *roles = &table->roles;
    g_array_set_size(table->bindings, 0);
    if (!sheet_set_filter(sheet, table->options->where, NULL, error) || !find_roles(table, error))
        return FALSE;
    gboolean mapped = roles->tag != NO_COLUMN &&
                      (table->map || (table->schema && g_hash_table_size(table->schema->tags)));
    for (size_t i = 0; i < sheet->width && !mapped && !has_row_asset(table); i++) {
        const struct column *column = &sheet->columns[i];
        mapped = (is_expected(table, column->header) || is_expected(table, column->name)) &&
                 !(table->schema && schema_find_sensor(table->schema, column->name) >= 0);
    }
    table->lacks_asset = !has_row_asset(table) && !mapped;
    if (table->lacks_asset)
        return fail_without_asset(table, error);
    if (table->clock == CLOCK_CYCLE && roles->cycle == NO_COLUMN &&
        (roles->tag != NO_COLUMN || mapped))
        return sheet_fail_lacking(sheet, "a table of tags needs a column of times or cycles",
                                  "name it with --time-column NAME or --cycle-column NAME", error);
    const struct binding value = {.column = roles->value, .quality = NO_COLUMN};
    if (roles->tag != NO_COLUMN)
        g_array_append_val(table->bindings, value);
    else if (!bind_columns(table, error))
        return FALSE;
    if (table->bindings->len == 0)
        return sheet_fail_lacking(
            sheet, "no column gives a sensor",
            "with one value a row, give --tag-column NAME and --value-column NAME", error);
    table->needed_cells = 0;
    for (guint i = 0; i < table->bindings->len; i++) {
        const int column = g_array_index(table->bindings, struct binding, i).column;
        sheet->columns[column].numeric = TRUE;
        table->needed_cells = MAX(table->needed_cells, (size_t)column + 1);
    }
    watch_for_clock(table);
    sheet->header_is_new = FALSE;
    return TRUE;
}
