#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"
#include "daemon/jobs/trainings.h"
#include "daemon/store/paperwork.h"

#define LISTED 100

struct training_state {
    uint32_t fleet;
    int64_t id;
    json_t *pending; /* a copy; what is stored of it lacks its progress */
};

static void clear_state(void *data)
{
    json_decref(((struct training_state *)data)->pending);
}

static struct training_state *begin(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    if (!fleet)
        return NULL;
    struct training_state *state = request_state(request, sizeof *state, clear_state);
    state->fleet = fleet->id;
    state->pending = json_deep_copy(trainings_find(request_site(request)->trainings, fleet->id));
    return !request_parameter(request, "id") || argument_id(request, "id", &state->id, error)
               ? state
               : NULL;
}

static json_t *list(struct store_reader *reader, void *data, GError **error)
{
    const struct training_state *state = data;
    g_autoptr(json_t) trainings = store_list_trainings(reader, state->fleet, state->id, LISTED);
    for (size_t i = 0; i < json_array_size(trainings); i++) {
        json_t *training = json_array_get(trainings, i);
        if (json_equal(json_object_get(training, "id"), json_object_get(state->pending, "id")))
            json_object_update(training, state->pending);
        if (!state->id)
            json_object_del(training, "curve");
    }
    if (!state->id)
        return json_pack("{s:O}", "trainings", trainings);
    return json_array_size(trainings)
               ? json_incref(json_array_get(trainings, 0))
               : fail_null(error, RULD_ERROR_NOT_FOUND, "the fleet has no such training");
}

gboolean get_trainings(struct request *request, GError **error)
{
    struct training_state *state = begin(request, error);
    if (state)
        answer_after_writes(request, list, state);
    return state != NULL;
}

static void queued(void *request, json_t *document, const GError *error)
{
    if (error) {
        reply_error(request, error);
        return;
    }
    g_autofree char *fleet = g_uri_escape_string(request_parameter(request, "fleet"), NULL, FALSE);
    g_autofree char *location =
        g_strdup_printf("/v1/fleets/%s/trainings/%" JSON_INTEGER_FORMAT, fleet,
                        json_integer_value(json_object_get(document, "id")));
    reply_header(request, "Location", location);
    reply_json(request, 202, json_incref(document));
}

gboolean post_training(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    g_autoptr(json_t) options = fleet ? argument_options(request, NULL, error) : NULL;
    return options && trainings_request(request_site(request)->trainings, fleet, options, "request",
                                        request_caller(request), queued, request, error);
}

gboolean cancel_training(struct request *request, GError **error)
{
    const struct training_state *state = begin(request, error);
    if (!state)
        return FALSE;
    if (json_integer_value(json_object_get(state->pending, "id")) != state->id)
        return fail(error, RULD_ERROR_CONFLICT, "that training is neither queued nor running");
    trainings_cancel_fleet(request_site(request)->trainings, state->fleet);
    reply_json(request, 202, NULL);
    return TRUE;
}
