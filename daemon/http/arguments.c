#include "daemon/http/arguments.h"

#include "daemon/formats/clock.h"
#include "daemon/limits.h"

#define OPTIONS_BYTES 65536

struct fleet *argument_fleet(const struct request *request, GError **error)
{
    return site_fleet(request_site(request), request_parameter(request, "fleet"), error);
}

struct asset *argument_asset(const struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    return fleet ? fleet_asset(fleet, request_parameter(request, "asset"), error) : NULL;
}

gboolean argument_scope(const struct request *request, uint32_t *fleet_id, uint32_t *asset_id,
                        GError **error)
{
    const char *fleet_name = request_query(request, "fleet");
    const char *asset_name = request_query(request, "asset");
    *fleet_id = *asset_id = 0;
    if (!fleet_name)
        return !asset_name ||
               fail(error, RULD_ERROR_INVALID, "an asset needs its fleet; give that too");
    const struct fleet *fleet = site_fleet(request_site(request), fleet_name, error);
    const struct asset *asset = fleet && asset_name ? fleet_asset(fleet, asset_name, error) : NULL;
    if (!fleet || (asset_name && !asset))
        return FALSE;
    *fleet_id = fleet->id;
    *asset_id = asset ? asset->id : 0;
    return TRUE;
}

gboolean argument_id(const struct request *request, const char *name, int64_t *id, GError **error)
{
    return g_ascii_string_to_signed(request_parameter(request, name), 10, 1, G_MAXINT32, id,
                                    NULL) ||
           fail(error, RULD_ERROR_NOT_FOUND, "the %s in the path must be a whole number from 1",
                name);
}

gboolean argument_count(const struct request *request, const char *name, size_t least, size_t most,
                        size_t *count, GError **error)
{
    const char *text = request_query(request, name);
    guint64 number = *count;
    if (text && !g_ascii_string_to_unsigned(text, 10, least, most, &number, NULL))
        return fail(error, RULD_ERROR_INVALID, "%s must be a whole number from %zu to %zu", name,
                    least, most);
    *count = number;
    return TRUE;
}

gboolean argument_number(const struct request *request, const char *name, double least,
                         double *number, GError **error)
{
    const char *text = request_query(request, name);
    if (!text)
        return TRUE;
    char *end;
    *number = g_ascii_strtod(text, &end);
    return (*text && !*end && isfinite(*number) && *number >= least) ||
           fail(error, RULD_ERROR_INVALID, "%s must be a number from %g up", name, least);
}

gboolean argument_choice(const struct request *request, const char *name,
                         const char *const choices[], size_t *index, GError **error)
{
    const char *text = request_query(request, name);
    if (!text)
        return TRUE;
    for (size_t i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0) {
            *index = i;
            return TRUE;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return fail(error, RULD_ERROR_INVALID, "%s must be one of %s", name, list);
}

gboolean argument_switch(const struct request *request, const char *name, gboolean *on,
                         GError **error)
{
    static const char *const spellings[] = {"false", "true", "0", "1", NULL};
    size_t index = *on != FALSE;
    if (!argument_choice(request, name, spellings, &index, error))
        return FALSE;
    *on = index % 2 == 1;
    return TRUE;
}

static gboolean argument_clock(const struct request *request, const char *name,
                               enum clock_kind kind, int64_t *clock, GError **error)
{
    const char *text = request_query(request, name);
    if (!text || clock_from_text(kind, text, clock, error))
        return TRUE;
    g_prefix_error(error, "%s: ", name);
    return FALSE;
}

gboolean argument_selection(const struct request *request, const struct schema *schema,
                            struct selection *selection, GError **error)
{
    *selection = (struct selection){
        .asset = request_query(request, "asset"), .from = INT64_MIN, .to = INT64_MAX};
    size_t run = RUN_UNSTATED;
    if (!argument_count(request, "run", 0, LIMIT_RUN, &run, error) ||
        !argument_clock(request, "from", schema->rules.clock, &selection->from, error) ||
        !argument_clock(request, "to", schema->rules.clock, &selection->to, error))
        return FALSE;
    selection->run = (uint32_t)run;
    return selection->from <= selection->to ||
           fail(error, RULD_ERROR_INVALID, "from must not come after to");
}

gboolean argument_only(const struct request *request, const char *const known[], GError **error)
{
    if (!request_queries(request))
        return TRUE;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, request_queries(request));
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);) {
        if (g_strv_contains(known, name))
            continue;
        g_autofree char *list = g_strjoinv(", ", (char **)known);
        return fail(error, RULD_ERROR_INVALID, "the query has \"%s\", but this takes %s",
                    (const char *)name, *list ? list : "nothing");
    }
    return TRUE;
}

json_t *argument_json(const struct request *request, GError **error)
{
    const GString *body = request_body(request);
    return body->len ? json_read(body->str, body->len, error)
                     : fail_null(error, RULD_ERROR_INVALID, "the body is empty; send JSON");
}

json_t *argument_options(const struct request *request, const char *const known[], GError **error)
{
    if (request_body(request)->len > OPTIONS_BYTES)
        return fail_null(error, RULD_ERROR_TOO_LARGE, "this takes a body of %d bytes at most",
                         OPTIONS_BYTES);
    g_autoptr(json_t) body =
        request_body(request)->len ? argument_json(request, error) : json_object();
    const json_t *comment = json_stated(body, "comment");
    if (comment && (!json_is_string(comment) || json_string_length(comment) > LIMIT_NOTE_BYTES))
        return fail_null(error, RULD_ERROR_INVALID, "\"comment\" must be text of at most %d bytes",
                         LIMIT_NOTE_BYTES);
    return body && (!known || json_check_keys(body, known, "the body", error))
               ? g_steal_pointer(&body)
               : NULL;
}

struct inquiry {
    struct request *request;
    struct pool *pool;
    question *ask;
    void *state;
    GString *answer;
};

static gboolean inquire(struct store_reader *reader, void *data, GError **error)
{
    struct inquiry *inquiry = data;
    g_autoptr(GError) refusal = NULL;
    g_autoptr(json_t) answer = inquiry->ask(reader, inquiry->state, &refusal);
    if (!store_reader_check(reader, error))
        return FALSE;
    if (!answer) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return FALSE;
    }
    inquiry->answer = g_string_append_c(json_write(answer), '\n');
    return TRUE;
}

static void inquired(void *data, const GError *error)
{
    g_autofree struct inquiry *inquiry = data;
    if (error)
        reply_error(inquiry->request, error);
    else
        reply_text(inquiry->request, 200, "application/json", inquiry->answer);
}

static struct inquiry *inquiry_new(struct request *request, struct pool *pool, question *ask,
                                   void *state)
{
    struct inquiry *inquiry = g_new(struct inquiry, 1);
    *inquiry = (struct inquiry){.request = request, .pool = pool, .ask = ask, .state = state};
    return inquiry;
}

static void begin(void *data, G_GNUC_UNUSED const GError *error)
{
    struct inquiry *inquiry = data;
    pool_submit(inquiry->pool, inquire, inquired, inquiry);
}

static void begin_after_writes(struct inquiry *inquiry)
{
    store_submit(request_site(inquiry->request)->store,
                 &(struct store_write){.kind = WRITE_VITAL, .done = begin, .data = inquiry});
}

void answer_later(struct request *request, question *ask, void *state)
{
    begin(inquiry_new(request, request_site(request)->readers, ask, state), NULL);
}

void answer_after_writes(struct request *request, question *ask, void *state)
{
    begin_after_writes(inquiry_new(request, request_site(request)->readers, ask, state));
}

void answer_at_leisure(struct request *request, question *ask, void *state)
{
    begin_after_writes(inquiry_new(request, request_site(request)->analysts, ask, state));
}
