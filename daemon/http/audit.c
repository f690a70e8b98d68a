#include "daemon/http/audit.h"

#include "daemon/formats/clock.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"
#include "daemon/store/paperwork.h"

#define BODY_BYTES 8192 /* of a larger body, only the size is recorded */
#define PAGE_ENTRIES 100
#define MOST_ENTRIES 10000

struct audit {
    struct store *store;
    GString *document;
    int64_t id; /* the writer's */
    unsigned status;
};

static void add_pair(void *name, void *value, void *object)
{
    json_object_set_new(object, name, json_string(value));
}

static json_t *describe(const struct request *request, const struct route *route,
                        const struct route_parameters *parameters)
{
    json_t *arguments = json_object();
    if (request_queries(request))
        g_hash_table_foreach(request_queries(request), add_pair, arguments);
    for (size_t i = 0; i < parameters->count; i++)
        json_object_setn_new(arguments, parameters->names[i], strcspn(parameters->names[i], "}"),
                             json_string(parameters->values[i]));
    const GString *body = request_body(request);
    return json_pack("{s:o, s:s?, s:s, s:s, s:o, s:o?, s:I, s:n}", "time",
                     clock_to_json(CLOCK_TIME, g_get_real_time()), "by", request_caller(request),
                     "method", route->method, "route", route->path, "arguments", arguments, "body",
                     body->len <= BODY_BYTES ? json_stringn(body->str, strlen(body->str)) : NULL,
                     "bytes", (json_int_t)body->len, "status");
}

static gboolean add(struct store *store, void *data, G_GNUC_UNUSED GError **error)
{
    struct audit *audit = data;
    audit->id = store_add_audit(store, audit->document->str);
    return TRUE;
}

struct audit *audit_begin(const struct request *request, const struct route *route,
                          const struct route_parameters *parameters)
{
    if (g_str_equal(route->method, "GET") || (route->access & ROLE_INGEST))
        return NULL;
    g_autoptr(json_t) document = describe(request, route, parameters);
    struct audit *audit = g_new(struct audit, 1);
    *audit =
        (struct audit){.store = request_site(request)->store, .document = json_write(document)};
    store_submit(audit->store,
                 &(struct store_write){.kind = WRITE_NOTE, .apply = add, .data = audit});
    return audit;
}

static gboolean add_status(struct store *store, void *data, G_GNUC_UNUSED GError **error)
{
    const struct audit *audit = data;
    store_end_audit(store, audit->id, audit->document->str, audit->status);
    return TRUE;
}

static void ended(void *data, G_GNUC_UNUSED const GError *error)
{
    g_string_free(((struct audit *)data)->document, TRUE);
    g_free(data);
}

void audit_end(struct audit *audit, unsigned status)
{
    if (!audit)
        return;
    audit->status = status;
    store_submit(audit->store,
                 &(struct store_write){
                     .kind = WRITE_NOTE, .apply = add_status, .done = ended, .data = audit});
}

struct page {
    size_t before, limit;
};

static json_t *list(struct store_reader *reader, void *data, G_GNUC_UNUSED GError **error)
{
    const struct page *page = data;
    return json_pack("{s:o}", "entries",
                     store_list_audit(reader, (int64_t)page->before, page->limit));
}

gboolean get_audit(struct request *request, GError **error)
{
    struct page *page = request_state(request, sizeof *page, NULL);
    *page = (struct page){.before = INT64_MAX, .limit = PAGE_ENTRIES};
    if (!argument_count(request, "before", 1, INT64_MAX, &page->before, error) ||
        !argument_count(request, "limit", 1, MOST_ENTRIES, &page->limit, error))
        return FALSE;
    answer_after_writes(request, list, page);
    return TRUE;
}
