#include "daemon/http/exchange.h"

#include "daemon/http/audit.h"
#include "daemon/log.h"

#define STREAM_BLOCK_BYTES ((size_t)64 << 10)

struct site *request_site(const struct request *request)
{
    return request->site;
}

const char *request_parameter(const struct request *request, const char *name)
{
    return route_parameter(&request->parameters, name);
}

const char *request_query(const struct request *request, const char *name)
{
    return request->query ? g_hash_table_lookup(request->query, name) : NULL;
}

GHashTable *request_queries(const struct request *request)
{
    return request->query;
}

const GString *request_body(const struct request *request)
{
    static const GString empty = {.str = ""};
    return request->body ? request->body : &empty;
}

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_caller(const struct request *request)
{
    return request->caller;
}

enum role request_role(const struct request *request)
{
    return request->role;
}

void *request_state(struct request *request, size_t size, GDestroyNotify clear)
{
    if (!request->state) {
        request->state = g_malloc0(size);
        request->clear_state = clear;
    }
    return request->state;
}

void request_free(struct request *request)
{
    if (request->clear_state)
        request->clear_state(request->state);
    g_free(request->state);
    g_free(request->caller);
    g_clear_error(&request->error);
    route_parameters_clear(&request->parameters);
    g_clear_pointer(&request->query, g_hash_table_unref);
    g_clear_pointer(&request->headers, g_ptr_array_unref);
    g_clear_pointer(&request->response, MHD_destroy_response);
    if (request->body)
        g_string_free(request->body, TRUE);
    if (request->unsent)
        g_string_free(request->unsent, TRUE);
    g_free(request);
}

void reply_header(struct request *request, const char *name, const char *value)
{
    if (!request->headers)
        request->headers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(request->headers, g_strdup(name));
    g_ptr_array_add(request->headers, g_strdup(value));
}

static void reply(struct request *request, unsigned status, const char *type,
                  struct MHD_Response *response)
{
    g_assert(request->stage < REQUEST_REPLIED);
    if (type) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
        MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    }
    for (guint i = 0; request->headers && i < request->headers->len; i += 2)
        MHD_add_response_header(response, request->headers->pdata[i],
                                request->headers->pdata[i + 1]);
    audit_end(g_steal_pointer(&request->audit), status);
    request->status = status;
    request->response = response;
    request->stage = REQUEST_REPLIED;
    http_resume(request);
}

static void release(void *bytes)
{
    g_bytes_unref(bytes);
}

void reply_bytes(struct request *request, unsigned status, const char *type, GBytes *body)
{
    size_t size = 0;
    const void *data = body ? g_bytes_get_data(body, &size) : NULL;
    reply(
        request, status, body ? type : NULL,
        MHD_create_response_from_buffer_with_free_callback_cls(size, (void *)data, release, body));
}

void reply_text(struct request *request, unsigned status, const char *type, GString *body)
{
    reply_bytes(request, status, type, body ? g_string_free_to_bytes(body) : NULL);
}

static GString *json_line(json_t *value)
{
    GString *text = g_string_append_c(json_write(value), '\n');
    json_decref(value);
    return text;
}

void reply_json(struct request *request, unsigned status, json_t *body)
{
    reply_text(request, status, "application/json", body ? json_line(body) : NULL);
}

void reply_error(struct request *request, const GError *error)
{
    const int status = error->domain == RULD_ERROR ? error->code : RULD_ERROR_FAILED;
    if (status == RULD_ERROR_FAILED)
        log_error("a request failed: %s", error->message);
    if (status == RULD_ERROR_BUSY)
        reply_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    g_autofree char *detail = g_utf8_make_valid(error->message, -1);
    if (status == RULD_ERROR_UNAUTHORIZED)
        reply_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    /* Telegraf's influxdb output drops its batch on a refusal in JSON, and keeps it on any other.
     */
    if ((status == RULD_ERROR_UNAUTHORIZED || status == RULD_ERROR_FORBIDDEN) && request->route &&
        g_str_equal(request->route->path, "/write")) {
        reply_text(request, (unsigned)status, "text/plain; charset=utf-8", g_string_new(detail));
        return;
    }
    reply_text(request, (unsigned)status, "application/problem+json",
               json_line(json_pack("{s:s, s:s, s:i, s:s}", "type", "about:blank", "title",
                                   MHD_get_reason_phrase_for((unsigned)status), "status", status,
                                   "detail", detail)));
}

static ssize_t read_stream(void *data, G_GNUC_UNUSED uint64_t position, char *buffer, size_t room)
{
    struct request *request = data;
    GString *unsent = request->unsent;
    if (unsent->len == 0 && request->flow == STREAM_OPEN) {
        request->flow = STREAM_ASKED;
        request->stream.drained(request->stream.data);
    }
    if (request->flow == STREAM_BROKEN)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (unsent->len == 0 && request->flow == STREAM_ENDED)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (unsent->len == 0) {
        http_suspend(request); /* or libmicrohttpd would ask again and again */
        return 0;
    }
    const size_t size = MIN(room, unsent->len - request->sent);
    memcpy(buffer, unsent->str + request->sent, size);
    request->sent += size;
    if (request->sent == unsent->len) {
        g_string_truncate(unsent, 0);
        request->sent = 0;
    }
    return (ssize_t)size;
}

void reply_stream(struct request *request, const char *type, const struct stream *stream)
{
    request->stream = *stream;
    request->unsent = g_string_new(NULL);
    reply(request, MHD_HTTP_OK, type,
          MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                            request, NULL));
}

void reply_write(struct request *request, const char *bytes, size_t size)
{
    g_string_append_len(request->unsent, bytes, (gssize)size);
    if (request->flow == STREAM_ASKED)
        request->flow = STREAM_OPEN;
    http_resume(request);
}

void reply_end(struct request *request, gboolean whole)
{
    request->flow = whole ? STREAM_ENDED : STREAM_BROKEN;
    http_resume(request);
}
