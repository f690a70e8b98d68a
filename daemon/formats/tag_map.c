#include "daemon/formats/tag_map.h"

#include "daemon/error.h"
#include "daemon/formats/sheet_columns.h"

enum {
    TAG,
    ASSET,
    SENSOR,
    UNIT,
    FIELDS
};
static const char *const fields[FIELDS] = {"tag", "asset", "sensor", "unit"};

static gboolean is_field(const struct column *column, G_GNUC_UNUSED void *context)
{
    return column_is_usual(column, " tag asset sensor unit ");
}

static gboolean add_row(const struct sheet *sheet, const int columns[], json_t *map, GError **error)
{
    g_autoptr(json_t) target = json_object();
    for (int i = TAG; i < FIELDS; i++) {
        const char *cell = sheet_cell(sheet, columns[i]);
        if (i == UNIT && !*cell)
            continue;
        if (!schema_check_name(cell, fields[i], error))
            return FALSE;
        if (i != TAG)
            json_object_set_new(target, fields[i], json_string(cell));
    }
    const char *tag = sheet_cell(sheet, columns[TAG]);
    const json_t *earlier = json_object_get(map, tag);
    if (earlier && !json_equal(earlier, target))
        return fail(error, RULD_ERROR_INVALID, "the tag \"%s\" was mapped otherwise above", tag);
    json_object_set(map, tag, target);
    return TRUE;
}

static gboolean read_rows(struct sheet *sheet, json_t *map, GError **error)
{
    int columns[FIELDS] = {0};
    while (sheet_next(sheet, error)) {
        for (int i = TAG; i < FIELDS && sheet->header_is_new; i++)
            if (!sheet_find_role(sheet, i == UNIT ? NULL : fields[i], " unit units ", NULL,
                                 &columns[i], error))
                return FALSE;
        sheet->header_is_new = FALSE;
        if (!add_row(sheet, columns, map, error))
            return FALSE;
    }
    return !*error && (json_object_size(map) || fail(error, RULD_ERROR_INVALID, "it maps no tag"));
}

json_t *tag_map_read(const char *path, GError **error)
{
    const struct table_options options = {0};
    g_autoptr(sheet_auto) sheet =
        sheet_open(&(struct source){.path = path}, &options, is_field, NULL, error);
    if (!sheet)
        return NULL;
    g_autoptr(json_t) map = json_object();
    GError *cause = NULL;
    if (read_rows(sheet, map, &cause))
        return g_steal_pointer(&map);
    sheet_fail(sheet, cause, error);
    return NULL;
}

static json_t *member(json_t *settings, const char *key)
{
    if (!json_is_object(json_object_get(settings, key)))
        json_object_set_new(settings, key, json_object());
    return json_object_get(settings, key);
}

void tag_map_apply(json_t *map, json_t *settings)
{
    g_autoptr(schema_auto) schema = schema_from_json(settings, NULL);
    const char *tag;
    json_t *target;
    json_object_foreach (schema ? map : NULL, tag, target) {
        const ptrdiff_t sensor =
            schema_find_sensor(schema, json_string_value(json_object_get(target, "sensor")));
        if (sensor < 0)
            continue;
        json_object_set_new(member(settings, "tags"), tag,
                            json_pack("{sO ss}", "asset", json_object_get(target, "asset"),
                                      "sensor", schema->sensors[sensor]));
        if (json_object_get(target, "unit") && !schema_sensor_unit(schema, (size_t)sensor))
            json_object_set(member(settings, "units"), schema->sensors[sensor],
                            json_object_get(target, "unit"));
    }
}
