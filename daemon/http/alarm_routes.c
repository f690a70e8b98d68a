#include "daemon/fleet/alarm_book.h"
#include "daemon/formats/clock.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"
#include "daemon/store/alarm_log.h"

#define PAGE_ALARMS 1000
#define MOST_ALARMS 100000
#define LONGEST_SHELVING_SECONDS (366 * 86400)

struct alarm_state {
    struct request *request;
    struct alarm_filter filter;
    json_t *document;
};

static void clear_state(void *data)
{
    json_decref(((struct alarm_state *)data)->document);
}

static json_t *list(struct store_reader *reader, void *data, GError **error)
{
    const struct alarm_filter *filter = &((struct alarm_state *)data)->filter;
    g_autoptr(json_t) page = store_list_alarms(reader, filter);
    json_t *found = filter->id ? json_array_get(json_object_get(page, "alarms"), 0) : page;
    return found ? json_incref(found)
                 : fail_null(error, RULD_ERROR_NOT_FOUND, "there is no alarm %" G_GINT64_FORMAT,
                             filter->id);
}

static gboolean read_filter(const struct request *request, struct alarm_filter *filter,
                            GError **error)
{
    static const char *const states[] = {"active", "cleared", "all", NULL};
    static const char *const kinds[] = {"rul", "sensor", "stale", "feed", "all", NULL};
    static const char *const orders[] = {"newest", "urgency", NULL};
    size_t order = 0;
    size_t state = 0;
    size_t kind = ALARM_KINDS;
    if (!argument_choice(request, "state", states, &state, error) ||
        !argument_choice(request, "kind", kinds, &kind, error) ||
        !argument_choice(request, "sort", orders, &order, error) ||
        !argument_count(request, "offset", 0, G_MAXINT, &filter->offset, error) ||
        !argument_count(request, "limit", 1, MOST_ALARMS, &filter->limit, error))
        return FALSE;
    filter->by_urgency = order == 1;
    filter->state = state < 2 ? states[state] : NULL;
    filter->kind = kind < ALARM_KINDS ? kinds[kind] : NULL;
    return argument_scope(request, &filter->fleet, &filter->asset, error);
}

gboolean get_alarms(struct request *request, GError **error)
{
    struct alarm_state *state = request_state(request, sizeof *state, clear_state);
    state->filter.limit = PAGE_ALARMS;
    if (request_parameter(request, "id") ? !argument_id(request, "id", &state->filter.id, error)
                                         : !read_filter(request, &state->filter, error))
        return FALSE;
    answer_after_writes(request, list, state);
    return TRUE;
}

static void recorded(void *data, const GError *error)
{
    struct alarm_state *state = data;
    if (error)
        reply_error(state->request, error);
    else
        reply_json(state->request, 200, g_steal_pointer(&state->document));
}

static gboolean record(struct request *request, const struct alarm *alarm, const char *event)
{
    struct alarm_state *state = request_state(request, sizeof *state, clear_state);
    *state = (struct alarm_state){.request = request, .document = alarm_document(alarm)};
    alarm_book_record(request_site(request)->alarms, alarm, event, recorded, state);
    return TRUE;
}

static struct alarm *active_alarm(const struct request *request, GError **error)
{
    const struct alarm_book *book = request_site(request)->alarms;
    int64_t id;
    if (!argument_id(request, "id", &id, error))
        return NULL;
    struct alarm *alarm = g_hash_table_lookup(book->active, &id);
    if (alarm)
        return alarm;
    return id <= book->last_id
               ? fail_null(error, RULD_ERROR_CONFLICT, "alarm %" G_GINT64_FORMAT " has cleared", id)
               : fail_null(error, RULD_ERROR_NOT_FOUND, "there is no alarm %" G_GINT64_FORMAT, id);
}

gboolean acknowledge_alarm(struct request *request, GError **error)
{
    struct alarm *alarm = active_alarm(request, error);
    g_autoptr(json_t) body =
        alarm ? argument_options(request, (const char *const[]){"comment", NULL}, error) : NULL;
    if (!body)
        return FALSE;
    alarm_acknowledge(alarm, request_caller(request),
                      json_string_value(json_object_get(body, "comment")), g_get_real_time());
    return record(request, alarm, "acknowledged");
}

gboolean shelve_alarm(struct request *request, GError **error)
{
    static const char *const keys[] = {"seconds", "until", "comment", NULL};
    struct alarm *alarm = active_alarm(request, error);
    g_autoptr(json_t) body = alarm ? argument_options(request, keys, error) : NULL;
    double seconds = 0;
    if (!body || !json_read_number(body, "seconds", 0, LONGEST_SHELVING_SECONDS, &seconds, error))
        return FALSE;
    const int64_t now_us = g_get_real_time();
    int64_t until_us = now_us + llround(seconds * MICROSECONDS_PER_SECOND);
    const json_t *until = json_stated(body, "until");
    if (until && !clock_from_json(CLOCK_TIME, until, &until_us, error))
        return FALSE;
    if (until_us <= now_us ||
        until_us > now_us + LONGEST_SHELVING_SECONDS * MICROSECONDS_PER_SECOND)
        return fail(error, RULD_ERROR_INVALID,
                    "shelving needs an end within a year: \"seconds\" or \"until\"");
    alarm_shelve(alarm, until_us, request_caller(request),
                 json_string_value(json_object_get(body, "comment")));
    return record(request, alarm, "shelved");
}

gboolean unshelve_alarm(struct request *request, GError **error)
{
    struct alarm *alarm = active_alarm(request, error);
    if (!alarm)
        return FALSE;
    alarm_shelve(alarm, 0, NULL, NULL);
    return record(request, alarm, "unshelved");
}
