#include "daemon/fleet/live.h"
#include "daemon/formats/clock.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"
#include "daemon/store/event_log.h"

#define PAGE_EVENTS 1000
#define MOST_EVENTS 100000
#define MOST_EVENTS_POSTED 10000

struct event_state {
    struct request *request;
    uint32_t fleet;
    struct settings *settings;
    struct event_filter filter;
    GPtrArray *records;
};

static void clear_state(void *data)
{
    struct event_state *state = data;
    settings_unref(state->settings);
    g_clear_pointer(&state->records, g_ptr_array_unref);
}

static struct event_state *begin(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    if (!fleet)
        return NULL;
    struct event_state *state = request_state(request, sizeof *state, clear_state);
    *state = (struct event_state){
        .request = request,
        .fleet = fleet->id,
        .settings = settings_ref(fleet->settings),
        .filter = {.id = request_parameter(request, "id"), .limit = PAGE_EVENTS},
    };
    return state;
}

static json_t *records_to_json(const struct event_state *state)
{
    json_t *array = json_array();
    for (guint i = 0; i < state->records->len; i++)
        json_array_append_new(array,
                              event_to_json(state->records->pdata[i], state->settings->schema));
    return array;
}

static json_t *list(struct store_reader *reader, void *data, GError **error)
{
    struct event_state *state = data;
    size_t total;
    state->records =
        store_list_events(reader, state->fleet, state->settings->schema, &state->filter, &total);
    if (!state->filter.id)
        return json_pack("{s:I, s:o}", "total", (json_int_t)total, "events",
                         records_to_json(state));
    if (total == 0)
        return fail_null(error, RULD_ERROR_NOT_FOUND, "the fleet has no event \"%s\"",
                         state->filter.id);
    return event_to_json(state->records->pdata[0], state->settings->schema);
}

gboolean get_events(struct request *request, GError **error)
{
    struct event_state *state = begin(request, error);
    if (!state)
        return FALSE;
    struct event_filter *filter = &state->filter;
    const char *kind_name = request_query(request, "kind");
    enum event_kind kind = EVENT_NOTE;
    if (!argument_selection(request, state->settings->schema, &filter->selection, error) ||
        !argument_count(request, "offset", 0, G_MAXINT, &filter->offset, error) ||
        !argument_count(request, "limit", 1, MOST_EVENTS, &filter->limit, error) ||
        (kind_name && !event_kind_from_name(kind_name, &kind, error)))
        return FALSE;
    filter->kind = kind_name ? event_kind_name(kind) : NULL;
    answer_later(request, list, state);
    return TRUE;
}

static void stored(void *data, const struct change *change, const GError *error)
{
    const struct event_state *state = data;
    if (error)
        reply_error(state->request, error);
    else if (!state->records)
        reply_json(state->request, 204, NULL);
    else if (state->filter.id)
        reply_json(state->request, 200,
                   event_to_json(state->records->pdata[0], state->settings->schema));
    else
        reply_json(state->request, 200,
                   json_pack("{s:I, s:I, s:o}", "stored", (json_int_t)change->stored, "duplicates",
                             (json_int_t)change->duplicates, "events", records_to_json(state)));
}

static gboolean store(struct store *store, uint32_t fleet, void *data, struct change *change,
                      GError **error)
{
    const struct event_state *state = data;
    return state->records ? store_add_events(store, fleet, state->records, change, error)
                          : store_delete_event(store, fleet, state->filter.id, change, error);
}

static void submit(void *data, const GError *error)
{
    struct event_state *state = data;
    if (error) {
        reply_error(state->request, error);
        return;
    }
    live_submit(request_site(state->request),
                &(struct live_write){.fleet = state->fleet,
                                     .kind = WRITE_REQUEST,
                                     .bytes = request_body(state->request)->len,
                                     .apply = store,
                                     .done = stored,
                                     .data = state});
}

/* A failure dated next year would mark a running asset as ended. */
static gboolean check_dates(const struct event_state *state, GError **error)
{
    const int64_t latest = settings_latest_clock(state->settings, g_get_real_time());
    for (guint i = 0; i < state->records->len; i++) {
        const struct event *event = &((const struct event_record *)state->records->pdata[i])->event;
        if (event->kind != EVENT_NOTE && event->at.clock > latest) {
            char time[CLOCK_TEXT_SIZE];
            clock_to_text(CLOCK_TIME, event->at.clock, time);
            return fail(
                error, RULD_ERROR_INVALID,
                "row %u: \"time\" is in the future (%s); enter an event once it has happened",
                i + 1, time);
        }
    }
    return TRUE;
}

static gboolean parse(G_GNUC_UNUSED struct store_reader *reader, void *data, GError **error)
{
    struct event_state *state = data;
    const char *text = request_body(state->request)->str;
    text += strspn(text, "\xef\xbb\xbf \t\r\n");
    if (*text && !strchr("{[", *text))
        return fail(error, RULD_ERROR_INVALID,
                    "events are taken as JSON only: an object with \"asset\", \"kind\" and \"%s\", "
                    "or an array of them; load a CSV log with ruld import --events FILE",
                    schema_clock_field(state->settings->schema));
    g_autoptr(json_t) body = argument_json(state->request, error);
    if (!body)
        return FALSE;
    if (json_array_size(body) > MOST_EVENTS_POSTED)
        return fail(error, RULD_ERROR_TOO_LARGE, "a request holds %d events at most",
                    MOST_EVENTS_POSTED);
    if (state->filter.id && json_object_set_new(body, "id", json_string(state->filter.id)) != 0)
        return fail(error, RULD_ERROR_INVALID, "send the one event, as a JSON object");
    state->records = events_from_json(body, state->settings->schema, error);
    return state->records && check_dates(state, error);
}

gboolean put_events(struct request *request, GError **error)
{
    struct event_state *state = begin(request, error);
    if (state)
        pool_submit(request_site(request)->helpers, parse, submit, state);
    return state != NULL;
}

gboolean delete_event(struct request *request, GError **error)
{
    struct event_state *state = begin(request, error);
    if (state)
        submit(state, NULL);
    return state != NULL;
}
