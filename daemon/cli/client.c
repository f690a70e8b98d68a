#include "daemon/cli/client.h"

#include <curl/curl.h>

#include "daemon/error.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/csv_write.h"
#include "daemon/limits.h"

#define DEFAULT_URL "http://127.0.0.1:8470"
#define PATIENCE_US (60 * G_USEC_PER_SEC)
#define FIRST_PAUSE_US 50000
#define LONGEST_PAUSE_US 2000000

struct client {
    CURL *curl;
    char *url;
    char *authorization; /* the header, or NULL */
    gboolean answered;   /* the daemon has, at least once */
    GString *answer;
    char failure[CURL_ERROR_SIZE];
};

void client_options_add(GOptionContext *context, struct client_options *options)
{
    const GOptionEntry entries[] = {
        {"url", 0, 0, G_OPTION_ARG_STRING, &options->url,
         "The daemon (default: RULD_URL, or " DEFAULT_URL ")", "URL"},
        {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &options->token_file,
         "A file that holds the access token (default: RULD_TOKEN holds it)", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

void client_options_clear(struct client_options *options)
{
    g_clear_pointer(&options->url, g_free);
    g_clear_pointer(&options->token_file, g_free);
}

static size_t gather(const char *bytes, size_t size, size_t count, void *context)
{
    GString *answer = context;
    g_string_append_len(answer, bytes, (gssize)(size * count));
    return answer->len <= LIMIT_JSON_BYTES ? size * count : 0;
}

static gboolean take_token(struct client *client, const char *path, GError **error)
{
    g_autofree char *token = path ? NULL : g_strdup(g_getenv("RULD_TOKEN"));
    if (path && !g_file_get_contents(path, &token, NULL, error))
        return FALSE;
    if (!token || !*g_strstrip(token))
        return !path || fail(error, RULD_ERROR_INVALID, "%s holds no token", path);
    for (const char *at = token; *at; at++)
        if (!g_ascii_isgraph(*at))
            return fail(error, RULD_ERROR_INVALID, "%s must hold the token alone, on one line",
                        path ? path : "RULD_TOKEN");
    client->authorization = g_strconcat("Authorization: Bearer ", token, NULL);
    return TRUE;
}

static gboolean take_url(struct client *client, const char *url, GError **error)
{
    client->url = g_strconcat(strstr(url, "://") ? "" : "http://", url, NULL);
    while (g_str_has_suffix(client->url, "/"))
        *strrchr(client->url, '/') = '\0';
    g_autoptr(GUri) parts = g_uri_parse(client->url, G_URI_FLAGS_NONE, NULL);
    const char *host = parts ? g_uri_get_host(parts) : NULL;
    if (!host || !*host || g_uri_get_userinfo(parts) || g_uri_get_query(parts) ||
        !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(parts)))
        return fail(error, RULD_ERROR_INVALID, "the daemon's URL must be like " DEFAULT_URL);
    if (g_str_equal(host, "localhost") || g_str_equal(host, "::1") ||
        (g_hostname_is_ip_address(host) && g_str_has_prefix(host, "127.")))
        curl_easy_setopt(client->curl, CURLOPT_PROXY, "");
    return TRUE;
}

struct client *client_new(const struct client_options *options, GError **error)
{
    g_autoptr(client_auto) client = g_new0(struct client, 1);
    client->answer = g_string_new(NULL);
    CURL *curl = client->curl = curl_easy_init();
    if (!curl)
        return fail_null(error, RULD_ERROR_FAILED, "libcurl could not start");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 300L);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->failure);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, gather);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client->answer);
    if (!take_url(client, options->url ?: g_getenv("RULD_URL") ?: DEFAULT_URL, error) ||
        !take_token(client, options->token_file, error))
        return NULL;
    return g_steal_pointer(&client);
}

void client_free(struct client *client)
{
    if (!client)
        return;
    curl_easy_cleanup(client->curl);
    g_string_free(client->answer, TRUE);
    g_free(client->authorization);
    g_free(client->url);
    g_free(client);
}

char *client_fleet_path(const char *fleet, const char *rest)
{
    g_autofree char *escaped = g_uri_escape_string(fleet, NULL, FALSE);
    return g_strconcat("/v1/fleets/", escaped, rest, NULL);
}

/* The HTTP status, or 0 if no answer came. */
static long perform(struct client *client)
{
    const gint64 deadline = g_get_monotonic_time() + PATIENCE_US;
    for (gulong pause = FIRST_PAUSE_US;; pause = MIN(pause * 2, LONGEST_PAUSE_US)) {
        g_string_truncate(client->answer, 0);
        long status = 0;
        if (curl_easy_perform(client->curl) == CURLE_OK)
            curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
        client->answered |= status != 0;
        if ((status && status != RULD_ERROR_BUSY) || !client->answered ||
            g_get_monotonic_time() > deadline)
            return status;
        g_usleep(pause);
    }
}

static json_t *read_answer(const struct client *client, long status, GError **error)
{
    if (status == 0)
        return fail_null(error, RULD_ERROR_BUSY,
                         "no answer from %s (%s); start `ruld serve`, or give its --url",
                         client->url, client->failure);
    g_autoptr(json_t) answer = client->answer->len
                                   ? json_read(client->answer->str, client->answer->len, NULL)
                                   : json_null();
    if (answer && status / 100 == 2)
        return g_steal_pointer(&answer);
    const char *detail = json_string_value(json_object_get(answer, "detail"));
    if (detail)
        return fail_null(error, (int)status, "%s", detail);
    return fail_null(error, RULD_ERROR_FAILED, "%s answered %ld, and not as ruld does; check --url",
                     client->url, status);
}

json_t *client_send(struct client *client, const char *method, const char *path, const char *type,
                    const char *body, size_t size, GError **error)
{
    CURL *curl = client->curl;
    g_autofree char *url = g_strconcat(client->url, path, NULL);
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    if (client->authorization)
        headers = curl_slist_append(headers, client->authorization);
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    if (type) {
        g_autofree char *header = g_strconcat("Content-Type: ", type, NULL);
        headers = curl_slist_append(headers, header);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    }
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    const long status = perform(client);
    curl_slist_free_all(headers);
    return read_answer(client, status, error);
}

json_t *client_call(struct client *client, const char *method, const char *path, const json_t *body,
                    GError **error)
{
    if (!body)
        return client_send(client, method, path, NULL, NULL, 0, error);
    g_autoptr(GString) text = json_write(body);
    return client_send(client, method, path, "application/json", text->str, text->len, error);
}

static void append_row(GString *text, const struct batch *batch, size_t place, gboolean with_runs)
{
    const struct batch_row *row = &batch->rows[place];
    char clock[CLOCK_TEXT_SIZE];
    clock_to_text(batch->schema->rules.clock, row->at.clock, clock);
    csv_append_text(text, row->asset);
    g_string_append_c(text, ',');
    g_string_append(text, clock);
    if (with_runs)
        g_string_append_c(text, ',');
    if (with_runs && row->at.run != RUN_UNSTATED)
        g_string_append_printf(text, "%u", row->at.run);
    const float *values = batch_values(batch, place);
    for (size_t i = 0; i < batch->schema->rules.sensors; i++) {
        g_string_append_c(text, ',');
        if (isfinite(values[i]))
            csv_append_float(text, values[i]);
        else if (!value_is_absent(values[i]))
            g_string_append(text, "null");
    }
    g_string_append_c(text, '\n');
}

json_t *client_post_readings(struct client *client, const char *fleet, const struct batch *batch,
                             size_t first, size_t count, GError **error)
{
    const struct schema *schema = batch->schema;
    size_t absent = 0;
    const size_t values = count * schema->rules.sensors;
    while (absent < values && value_is_absent(batch_values(batch, first)[absent]))
        absent++;
    if (absent == values)
        return json_null(); /* the daemon refuses a request that says nothing */
    const gboolean with_runs = schema->rules.clock == CLOCK_CYCLE;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "asset,%s%s", schema_clock_field(schema), with_runs ? ",run" : "");
    for (char **sensor = schema->sensors; *sensor; sensor++) {
        g_string_append_c(text, ',');
        csv_append_text(text, *sensor);
    }
    g_string_append_c(text, '\n');
    for (size_t row = first; row < first + count; row++)
        append_row(text, batch, row, with_runs);
    g_autofree char *path = client_fleet_path(fleet, "/readings?separator=comma&decimal=point");
    return client_send(client, "POST", path, "text/csv", text->str, text->len, error);
}

json_t *client_deploy(struct client *client, const char *fleet, const char *model_path,
                      GError **error)
{
    g_autofree char *model = NULL;
    gsize size;
    if (!g_file_get_contents(model_path, &model, &size, error))
        return NULL;
    g_autofree char *path = client_fleet_path(fleet, "/models?activate=true");
    return client_send(client, "POST", path, "application/octet-stream", model, size, error);
}

gboolean client_choose_fleet(struct client *client, char **fleet, GError **error)
{
    if (*fleet)
        return schema_check_name(*fleet, "fleet", error);
    g_autoptr(json_t) answer = client_call(client, "GET", "/v1/fleets", NULL, error);
    if (!answer)
        return FALSE;
    const json_t *fleets = json_object_get(answer, "fleets");
    if (json_array_size(fleets) == 1)
        *fleet = g_strdup(json_string_value(json_object_get(json_array_get(fleets, 0), "name")));
    return *fleet || fail(error, RULD_ERROR_INVALID, "the daemon has %zu fleets; give --fleet NAME",
                          json_array_size(fleets));
}
