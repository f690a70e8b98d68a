/* One asset: what is left of its life, why, and how it got there. */
#include "daemon/fleet/history.h"
#include "daemon/fleet/rebuild.h"
#include "daemon/fleet/report.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"

#define HISTORY_POINTS 10000
#define HISTORY_MOST_POINTS 100000
#define HISTORY_MOST_VALUES 2000000

struct asset_state {
    struct request *request;
    handler *retry;
    json_t *answer; /* as far as the loop has filled it in */
    struct history_subject subject;
    struct history_query query;
};

static void clear_state(void *data)
{
    struct asset_state *state = data;
    json_decref(state->answer);
    pipeline_unref((struct pipeline *)state->subject.pipeline);
}

static struct asset_state *state_of(struct request *request)
{
    struct asset_state *state = request_state(request, sizeof *state, clear_state);
    state->request = request;
    return state;
}

static void retry(void *data, const GError *failure)
{
    const struct asset_state *state = data;
    g_autoptr(GError) error = NULL;
    if (failure || !state->retry(state->request, &error))
        reply_error(state->request, failure ? failure : error);
}

/* Reports on the asset that the path names. If that has to be rebuilt first, `*asset` is NULL, and
 * the handler is called again afterwards. */
static gboolean look_up(struct request *request, handler *self, struct asset **asset,
                        struct report *report, GError **error)
{
    *asset = argument_asset(request, error);
    if (!*asset)
        return FALSE;
    if (!report_asset(*asset, g_get_real_time(), report))
        return fail(error, RULD_ERROR_NOT_FOUND, "the asset \"%s\" has no reading yet",
                    (*asset)->name);
    if (report->status == STATUS_REBUILDING) {
        struct asset_state *state = state_of(request);
        state->retry = self;
        rebuild_await(request_site(request), g_steal_pointer(asset), REBUILD_NEXT, 0, retry, state);
    }
    return TRUE;
}

gboolean get_rul(struct request *request, GError **error)
{
    double horizon = NAN;
    struct asset *asset;
    struct report report;
    if (!argument_number(request, "horizon", 0, &horizon, error) ||
        !look_up(request, get_rul, &asset, &report, error))
        return FALSE;
    if (asset)
        reply_json(request, 200, report_to_json(&report, horizon));
    return TRUE;
}

static struct asset_state *begin_inquiry(struct request *request, const struct asset *asset,
                                         const struct report *report, json_t *answer)
{
    struct asset_state *state = state_of(request);
    state->subject = (struct history_subject){asset->id, pipeline_ref(report->pipeline)};
    state->answer = answer;
    return state;
}

static json_t *heading(const struct report *report)
{
    return json_pack("{s:s, s:s}", "asset", report->asset, "unit",
                     schema_unit(report->pipeline->schema));
}

static json_t *explain(struct store_reader *reader, void *data, G_GNUC_UNUSED GError **error)
{
    struct asset_state *state = data;
    json_object_update_new(state->answer, history_explain(reader, &state->subject));
    return g_steal_pointer(&state->answer);
}

gboolean get_explanation(struct request *request, GError **error)
{
    struct asset *asset;
    struct report report;
    if (!look_up(request, get_explanation, &asset, &report, error))
        return FALSE;
    if (!asset)
        return TRUE;
    json_t *answer = report_to_json(&report, NAN);
    json_object_update_new(answer, json_pack("{s:n, s:[]}", "gate", "sensors"));
    if (report.outlook.predicted)
        answer_later(request, explain, begin_inquiry(request, asset, &report, answer));
    else
        reply_json(request, 200, answer);
    return TRUE;
}

static json_t *trace(struct store_reader *reader, void *data, G_GNUC_UNUSED GError **error)
{
    struct asset_state *state = data;
    json_object_update_new(state->answer, history_steps(reader, &state->subject, &state->query));
    return g_steal_pointer(&state->answer);
}

static gboolean read_history_query(const struct request *request, const struct report *report,
                                   struct history_query *query, GError **error)
{
    static const char *const sources[] = {"issued", "replayed", NULL};
    const struct schema *schema = report->pipeline->schema;
    const size_t most = MIN(HISTORY_MOST_POINTS, HISTORY_MOST_VALUES / schema->rules.sensors);
    *query =
        (struct history_query){.points = MIN(HISTORY_POINTS, most),
                               .latest = g_strcmp0(request_query(request, "life"), "current") == 0};
    size_t life = query->latest ? report->outlook.life : SIZE_MAX;
    size_t source = 0;
    if (!argument_selection(request, schema, &query->range, error) ||
        !argument_count(request, "points", 2, most, &query->points, error) ||
        !argument_choice(request, "predictions", sources, &source, error) ||
        (!query->latest && !argument_count(request, "life", 0, UINT32_MAX, &life, error)))
        return FALSE;
    query->life = life == SIZE_MAX ? -1 : (int64_t)life;
    query->latest &= !report->jumps; /* the last reading stored may then be of no life at all */
    query->replayed = source == 1;
    return TRUE;
}

gboolean get_history(struct request *request, GError **error)
{
    struct asset *asset;
    struct report report;
    if (!look_up(request, get_history, &asset, &report, error))
        return FALSE;
    if (!asset)
        return TRUE;
    struct asset_state *state = begin_inquiry(request, asset, &report, heading(&report));
    if (!read_history_query(request, &report, &state->query, error))
        return FALSE;
    answer_after_writes(request, trace, state);
    return TRUE;
}

static json_t *list_lives(struct store_reader *reader, void *data, G_GNUC_UNUSED GError **error)
{
    struct asset_state *state = data;
    json_object_set_new(state->answer, "lives", history_lives(reader, &state->subject));
    return g_steal_pointer(&state->answer);
}

gboolean get_lives(struct request *request, GError **error)
{
    struct asset *asset;
    struct report report;
    if (!look_up(request, get_lives, &asset, &report, error))
        return FALSE;
    if (asset)
        answer_later(request, list_lives, begin_inquiry(request, asset, &report, heading(&report)));
    return TRUE;
}
