/* Readings in: our own route, and those that clients of InfluxDB expect. */
#include "daemon/fleet/ingest.h"
#include "daemon/formats/gunzip.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"
#include "daemon/limits.h"

/* A larger body is read on a worker. */
#define LOOP_PARSE_BYTES 8192

struct upload {
    struct request *request;
    struct payload payload;
    gboolean compressed;
    gboolean format_known;
    gboolean dry_run;
    struct intake *intake;
};

static void clear_upload(void *data)
{
    struct upload *upload = data;
    g_clear_pointer(&upload->payload.catalog, g_hash_table_unref);
    g_clear_pointer(&upload->intake, intake_free);
}

/* curl and Telegraf label JSON as a form and as plain text. */
static enum payload_format guess_format(const char *text)
{
    if (g_str_has_prefix(text, "\xef\xbb\xbf"))
        text += 3;
    text += strspn(text, " \t\r\n");
    const gboolean array = *text == '[' && strchr("{]", text[1 + strspn(text + 1, " \t\r\n")]);
    return *text == '{' || array ? PAYLOAD_JSON : PAYLOAD_TABLE;
}

static gboolean parse(G_GNUC_UNUSED struct store_reader *reader, void *data, GError **error)
{
    struct upload *upload = data;
    const GString *body = request_body(upload->request);
    g_autoptr(GString) inflated =
        upload->compressed ? gunzip(body->str, body->len, LIMIT_BODY_BYTES, error) : NULL;
    if (upload->compressed && !(body = inflated))
        return FALSE;
    struct payload payload = upload->payload;
    payload.bytes = body->str;
    payload.size = body->len;
    if (!upload->format_known)
        payload.format = guess_format(body->str);
    upload->intake = payload_read(&payload, error);
    return upload->intake != NULL;
}

static const char *source_of(const struct upload *upload)
{
    return upload->payload.lenient ? "line protocol" : "http";
}

static void reply_counts(const struct upload *upload, const struct fleet_counts *counts)
{
    const struct intake *intake = upload->intake;
    reply_json(upload->request, 200,
               json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:O*}", "stored",
                         (json_int_t)counts->stored, "replaced", (json_int_t)counts->replaced,
                         "new_runs", (json_int_t)counts->new_runs, "duplicates",
                         (json_int_t)counts->duplicates, "set_aside", (json_int_t)counts->set_aside,
                         "rejected", (json_int_t)intake->rejected, "ignored_fields",
                         (json_int_t)intake->ignored, "report", intake->report));
}

/* With nothing to keep there is no batch to spare, and the sender should hear of it. */
static void refuse_lines(const struct upload *upload)
{
    const struct rejection *first = upload->intake->rejections->pdata[0];
    g_autoptr(GError) error =
        g_error_new(RULD_ERROR, RULD_ERROR_INVALID, "no line could be used; line %u: %s",
                    first->line, first->reason);
    reply_error(upload->request, error);
}

static void stored(void *data, const struct fleet_counts *counts, const GError *error)
{
    const struct upload *upload = data;
    if (error)
        reply_error(upload->request, error);
    else if (upload->payload.lenient && !upload->intake->batches->len && counts->rejected)
        refuse_lines(upload);
    else if (upload->payload.lenient)
        reply_json(upload->request, 204, NULL);
    else
        reply_counts(upload, counts);
}

static void parsed(void *data, const GError *error)
{
    struct upload *upload = data;
    struct site *site = request_site(upload->request);
    if (error && !upload->dry_run)
        ingest_note_rejection(
            site, source_of(upload),
            &(struct rejection){.fleet = (char *)upload->payload.fleet, .reason = error->message});
    if (error)
        reply_error(upload->request, error);
    else if (upload->dry_run)
        reply_counts(upload, &(struct fleet_counts){0});
    else
        ingest_submit(site, upload->intake, source_of(upload), stored, upload);
}

static gboolean receive(struct request *request, struct upload *upload, GError **error)
{
    const char *encoding = request_header(request, "Content-Encoding");
    upload->compressed = encoding && g_ascii_strcasecmp(encoding, "gzip") == 0;
    if (encoding && *encoding && !upload->compressed &&
        g_ascii_strcasecmp(encoding, "identity") != 0)
        return fail(error, RULD_ERROR_MEDIA_TYPE,
                    "send the body as it is or with gzip, not with %s", encoding);
    struct site *site = request_site(request);
    upload->request = request;
    upload->payload.catalog = site_catalog(site);
    upload->payload.options = request_queries(request);
    upload->payload.received_us = g_get_real_time();
    if (upload->compressed || request_body(request)->len > LOOP_PARSE_BYTES) {
        pool_submit(site->helpers, parse, parsed, upload);
        return TRUE;
    }
    g_autoptr(GError) mistake = NULL;
    parse(NULL, upload, &mistake);
    parsed(upload, mistake);
    return TRUE;
}

gboolean post_readings(struct request *request, GError **error)
{
    struct upload *upload = request_state(request, sizeof *upload, clear_upload);
    if (!argument_fleet(request, error) ||
        !argument_switch(request, "dry_run", &upload->dry_run, error))
        return FALSE;
    if (request_queries(request))
        g_hash_table_remove(request_queries(request), "dry_run"); /* the rest is for the reader */
    const char *stated = request_header(request, "Content-Type");
    g_autofree char *type = g_ascii_strdown(stated ? stated : "", -1);
    if (g_str_has_prefix(type, "multipart/"))
        return fail(error, RULD_ERROR_MEDIA_TYPE,
                    "send the file itself as the body, as curl --data-binary @FILE does");
    upload->payload.fleet = request_parameter(request, "fleet");
    upload->payload.format = strstr(type, "json") ? PAYLOAD_JSON : PAYLOAD_TABLE;
    upload->format_known = strstr(type, "json") || strstr(type, "csv");
    return receive(request, upload, error);
}

/* Telegraf drops its whole batch on any 4xx, so a bad line is listed and the rest are stored. */
gboolean post_lines(struct request *request, GError **error)
{
    struct upload *upload = request_state(request, sizeof *upload, clear_upload);
    upload->payload.format = PAYLOAD_LINES;
    upload->payload.lenient = TRUE;
    upload->format_known = TRUE;
    return receive(request, upload, error);
}

gboolean get_ping(struct request *request, G_GNUC_UNUSED GError **error)
{
    reply_header(request, "X-Influxdb-Version",
                 "1.8"); /* the protocol spoken; clients look for it */
    reply_json(request, 204, NULL);
    return TRUE;
}

/* Telegraf begins by creating its database. The measurement names the fleet, so there is none. */
gboolean answer_query(struct request *request, GError **error)
{
    const GString *body = request_body(request);
    g_autoptr(GHashTable) form =
        g_uri_parse_params(body->str, (gssize)body->len, "&", G_URI_PARAMS_WWW_FORM, NULL);
    const char *query = request_query(request, "q");
    if (!query && form)
        query = g_hash_table_lookup(form, "q");
    static const char wanted[] = "CREATE DATABASE ";
    if (!query || g_ascii_strncasecmp(query, wanted, strlen(wanted)) != 0)
        return fail(
            error, RULD_ERROR_INVALID,
            "only CREATE DATABASE is understood here; read from /v1/fleets/{fleet}/readings");
    reply_json(request, 200, json_pack("{s:[{s:i}]}", "results", "statement_id", 0));
    return TRUE;
}

gboolean get_rejections(struct request *request, G_GNUC_UNUSED GError **error)
{
    const struct site *site = request_site(request);
    const char *fleet = request_query(request, "fleet");
    json_t *latest = json_array();
    for (const GList *link = site->rejections.head; link; link = link->next)
        if (!fleet ||
            g_strcmp0(json_string_value(json_object_get(link->data, "fleet")), fleet) == 0)
            json_array_append(latest, link->data);
    reply_json(request, 200,
               json_pack("{s:I, s:o}", "total", (json_int_t)site->rejected, "rejections", latest));
    return TRUE;
}
