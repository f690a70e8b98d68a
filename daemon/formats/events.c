#include "daemon/formats/events.h"

#include "daemon/error.h"
#include "daemon/formats/clock.h"
#include "daemon/limits.h"

static const char *const kind_names[] = {
    [EVENT_FAILURE] = "failure", [EVENT_RETIRED] = "retired", [EVENT_REPLACEMENT] = "replacement",
    [EVENT_AGE] = "age",         [EVENT_NOTE] = "note",
};

void event_record_free(struct event_record *record)
{
    if (!record)
        return;
    g_free(record->id);
    g_free(record->asset);
    g_free(record->note);
    g_free(record);
}

const char *event_kind_name(enum event_kind kind)
{
    return kind_names[kind];
}

gboolean event_kind_from_name(const char *name, enum event_kind *kind, GError **error)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(kind_names); i++) {
        if (g_ascii_strcasecmp(name, kind_names[i]) == 0) {
            *kind = (enum event_kind)i;
            return TRUE;
        }
    }
    return fail(error, RULD_ERROR_INVALID,
                "\"kind\" must be failure, replacement, retired, note or age, not \"%s\"",
                name ? name : "");
}

/* Names that are numbers, such as 17, may come as numbers. */
static gboolean read_name(const json_t *value, const char *what, char **name, GError **error)
{
    *name = json_is_integer(value)
                ? g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
                : g_strdup(json_string_value(value));
    return schema_check_name(*name, what, error);
}

static gboolean read_position(const json_t *object, const struct schema *schema,
                              struct event *event, GError **error)
{
    const json_t *run = json_stated(object, "run");
    const gboolean cycles = schema->rules.clock == CLOCK_CYCLE;
    if (run && (!json_is_integer(run) || json_integer_value(run) < 0 ||
                json_integer_value(run) > (cycles ? LIMIT_RUN : 0)))
        return fail(error, RULD_ERROR_INVALID,
                    "\"run\" must be a whole number from 0 to %d, and needs a cycle clock",
                    LIMIT_RUN);
    event->at.run = run || !cycles ? (uint32_t)json_integer_value(run) : RUN_UNSTATED;

    const char *field = schema_clock_field(schema);
    const json_t *clock = json_stated(object, field);
    if (!clock && event->kind == EVENT_AGE) {
        event->at = (struct position){.clock = CLOCK_AT_START};
        return TRUE;
    }
    if (!clock)
        return fail(error, RULD_ERROR_INVALID, "\"%s\" is missing: say when it happened", field);
    if (clock_from_json(schema->rules.clock, clock, &event->at.clock, error))
        return TRUE;
    g_prefix_error(error, "\"%s\": ", field);
    return FALSE;
}

static gboolean read_age(const json_t *object, const struct schema *schema, struct event *event,
                         GError **error)
{
    const json_t *age = json_stated(object, "age");
    if (event->kind != EVENT_AGE)
        return !age || fail(error, RULD_ERROR_INVALID, "only an event of kind age takes \"age\"");
    event->age = json_number_value(age) / schema_units_per_step(schema);
    if (!json_is_number(age) || event->age < 0 || event->age > (double)LIMIT_CYCLE)
        return fail(error, RULD_ERROR_INVALID, "\"age\" must be a number of %s, from 0",
                    schema_unit(schema));
    return TRUE;
}

static gboolean read_event(const json_t *object, const struct schema *schema,
                           struct event_record *record, GError **error)
{
    const char *const keys[] = {"asset", "kind", schema_clock_field(schema), "run", "id", "note",
                                "age",   NULL};
    if (!json_check_keys(object, keys, "an event", error) ||
        !read_name(json_stated(object, "asset"), "asset", &record->asset, error) ||
        !event_kind_from_name(json_string_value(json_stated(object, "kind")), &record->event.kind,
                              error) ||
        !read_position(object, schema, &record->event, error) ||
        !read_age(object, schema, &record->event, error))
        return FALSE;
    const json_t *note = json_stated(object, "note");
    if (note && (!json_is_string(note) || json_string_length(note) > LIMIT_NOTE_BYTES))
        return fail(error, RULD_ERROR_INVALID, "\"note\" must be text of at most %d bytes",
                    LIMIT_NOTE_BYTES);
    record->note = g_strdup(json_string_value(note));
    const json_t *id = json_stated(object, "id");
    return !id || read_name(id, "id", &record->id, error);
}

GPtrArray *events_from_json(const json_t *value, const struct schema *schema, GError **error)
{
    g_autoptr(GPtrArray) records =
        g_ptr_array_new_with_free_func((GDestroyNotify)event_record_free);
    const size_t count = json_is_array(value) ? json_array_size(value) : 1;
    for (size_t i = 0; i < count; i++) {
        struct event_record *record = g_new0(struct event_record, 1);
        g_ptr_array_add(records, record);
        if (!read_event(json_is_array(value) ? json_array_get(value, i) : value, schema, record,
                        error)) {
            g_prefix_error(error, "row %zu: ", i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&records);
}

json_t *event_to_json(const struct event_record *record, const struct schema *schema)
{
    const struct event *event = &record->event;
    json_t *object = json_pack("{s:s*, s:s, s:s}", "id", record->id, "asset", record->asset, "kind",
                               event_kind_name(event->kind));
    if (event->at.clock != CLOCK_AT_START)
        json_object_set_new(object, schema_clock_field(schema),
                            clock_to_json(schema->rules.clock, event->at.clock));
    if (schema->rules.clock == CLOCK_CYCLE && event->at.run != RUN_UNSTATED)
        json_object_set_new(object, "run", json_integer(event->at.run));
    if (event->kind == EVENT_AGE)
        json_object_set_new(object, "age", json_real(event->age * schema_units_per_step(schema)));
    if (record->note)
        json_object_set_new(object, "note", json_string(record->note));
    return object;
}

int event_compare(const void *a, const void *b)
{
    const struct event *first = a;
    const struct event *second = b;
    const int order = position_compare(first->at, second->at);
    return order ? order : (int)first->kind - (int)second->kind;
}
