/* A fleet's assets, ranked. The loop copies their reports; a worker filters, sorts and writes. */
#include "daemon/fleet/rebuild.h"
#include "daemon/fleet/report.h"
#include "daemon/formats/csv_write.h"
#include "daemon/http/arguments.h"
#include "daemon/http/handlers.h"
#include "daemon/limits.h"

#define PAGE_ASSETS 1000
#define SETTLE_MS 1000 /* how long a list waits for assets that have no state at all */

enum order {
    BY_RUL,
    BY_LOWER,
    BY_NAME,
    BY_AGE,
    BY_UPDATED,
    BY_TREND,
    BY_PROBABILITY,
    BY_STATUS,
    BY_URGENCY
};

static const char *const order_names[] = {
    "rul",    "lower",   "asset", "age", "updated", "trend", "failure_probability",
    "status", "urgency", NULL};

struct listing {
    struct request *request;
    struct roster *roster;
    const char *clock_field;
    unsigned statuses; /* a bit for each that is wanted */
    char *search;      /* case-folded */
    double horizon, least_probability;
    size_t level, order, offset, limit;
    gboolean alarmed, descending, csv;
    GString *text;
};

struct ranked {
    double key; /* NaN comes last */
    const struct report *report;
};

static void clear_listing(void *data)
{
    struct listing *listing = data;
    roster_free(listing->roster);
    g_free(listing->search);
}

/* Critical first, then warnings, then other alarms, and within each the least life. */
static double urgency_of(const struct report *report)
{
    const struct alarm_summary *alarm = &report->alarm;
    const struct prediction *prediction = &report->outlook.prediction;
    const int gravity =
        alarm->id && !alarm->shelved ? alarm->level + (alarm->kind == ALARM_RUL) : 0;
    const double life =
        report->outlook.predicted && !isnan(prediction->rul) ? prediction->rul : INFINITY;
    return -gravity - 0.5 / (1 + life);
}

static double key_of(const struct listing *listing, const struct report *report)
{
    const struct outlook *outlook = &report->outlook;
    switch (listing->order) {
    case BY_RUL:
        return outlook->predicted ? outlook->prediction.rul : NAN;
    case BY_LOWER:
        return outlook->predicted ? outlook->prediction.lower : NAN;
    case BY_TREND:
        return outlook->predicted ? outlook->trend : NAN;
    case BY_AGE:
        return report->known ? outlook->age : NAN;
    case BY_UPDATED:
        return report->known ? (double)report->newest_us : NAN;
    case BY_PROBABILITY:
        return report_failure_probability(report, listing->horizon);
    case BY_URGENCY:
        return urgency_of(report);
    case BY_STATUS:
        return report->status;
    default:
        return 0;
    }
}

static int compare_ranked(const void *a, const void *b, void *data)
{
    const struct listing *listing = data;
    const struct ranked *first = a;
    const struct ranked *second = b;
    if (!isnan(first->key) != !isnan(second->key))
        return isnan(first->key) ? 1 : -1;
    int order = (first->key > second->key) - (first->key < second->key);
    if (order == 0)
        order = strverscmp(first->report->asset, second->report->asset);
    return listing->descending ? -order : order;
}

static gboolean is_wanted(const struct listing *listing, const struct report *report)
{
    if (!(listing->statuses & (1u << report->status)))
        return FALSE;
    if (listing->alarmed && !report->alarm.id)
        return FALSE;
    if (listing->level && (report->alarm.shelved || report->alarm.level != listing->level))
        return FALSE;
    if (listing->least_probability > 0 &&
        !(report_failure_probability(report, listing->horizon) >= listing->least_probability))
        return FALSE;
    g_autofree char *name = listing->search ? g_utf8_casefold(report->asset, -1) : NULL;
    return !name || strstr(name, listing->search);
}

static void append_csv_row(GString *text, const char *const columns[], const json_t *asset)
{
    for (size_t i = 0; columns[i]; i++) {
        const json_t *value = json_object_get(asset, columns[i]);
        if (json_is_string(value))
            csv_append_text(text, json_string_value(value));
        else if (json_is_integer(value))
            g_string_append_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else if (json_is_real(value))
            csv_append_float(text, (float)json_real_value(value));
        g_string_append_c(text, columns[i + 1] ? ',' : '\n');
    }
}

static void write_page(struct listing *listing, const GArray *ranking, GString *text)
{
    const char *const columns[] = {"asset",
                                   "status",
                                   listing->clock_field,
                                   "unit",
                                   "rul",
                                   "lower",
                                   "upper",
                                   "model",
                                   "trend",
                                   "regime",
                                   "age",
                                   "updated",
                                   isnan(listing->horizon) ? NULL : "failure_probability",
                                   NULL};
    for (size_t i = 0; listing->csv && columns[i]; i++)
        g_string_append_printf(text, "%s%c", columns[i], columns[i + 1] ? ',' : '\n');
    const size_t end = MIN(ranking->len, listing->offset + listing->limit);
    for (size_t i = listing->offset; i < end; i++) {
        g_autoptr(json_t) asset =
            report_to_json(g_array_index(ranking, struct ranked, i).report, listing->horizon);
        if (listing->csv) {
            append_csv_row(text, columns, asset);
            continue;
        }
        if (i > listing->offset)
            g_string_append_c(text, ',');
        json_append(text, asset);
    }
}

static gboolean rank(G_GNUC_UNUSED struct store_reader *reader, void *data,
                     G_GNUC_UNUSED GError **error)
{
    struct listing *listing = data;
    const GArray *reports = listing->roster->reports;
    g_autoptr(GArray) ranking = g_array_new(FALSE, FALSE, sizeof(struct ranked));
    size_t counts[STATUS_COUNT] = {0};
    size_t alarms[LEVEL_COUNT] = {0};
    for (guint i = 0; i < reports->len; i++) {
        const struct report *report = &g_array_index(reports, struct report, i);
        counts[report->status]++;
        alarms[report->alarm.shelved ? LEVEL_NONE : report->alarm.level]++;
        if (is_wanted(listing, report))
            g_array_append_vals(ranking, &(struct ranked){key_of(listing, report), report}, 1);
    }
    g_array_sort_with_data(ranking, compare_ranked, listing);

    GString *text = listing->text = g_string_new(NULL);
    if (listing->csv) {
        write_page(listing, ranking, text);
        return TRUE;
    }
    g_string_append_printf(text, "{\"total\":%u,\"offset\":%zu,\"statuses\":{", ranking->len,
                           listing->offset);
    for (size_t i = 0; i < STATUS_COUNT; i++)
        g_string_append_printf(text, "%s\"%s\":%zu", i ? "," : "", asset_status_names[i],
                               counts[i]);
    g_string_append_printf(text, "},\"alarms\":{\"warning\":%zu,\"critical\":%zu},\"assets\":[",
                           alarms[LEVEL_WARNING], alarms[LEVEL_CRITICAL]);
    write_page(listing, ranking, text);
    g_string_append(text, "]}\n");
    return TRUE;
}

static void ranked(void *data, G_GNUC_UNUSED const GError *error)
{
    struct listing *listing = data;
    reply_text(listing->request, 200, listing->csv ? "text/csv; charset=utf-8" : "application/json",
               listing->text);
}

static void take_roster(void *data)
{
    struct listing *listing = data;
    g_autoptr(GError) error = NULL;
    const struct fleet *fleet = argument_fleet(listing->request, &error);
    if (!fleet) {
        reply_error(listing->request, error);
        return;
    }
    listing->clock_field = schema_clock_field(fleet->settings->schema);
    listing->roster = roster_take(fleet, g_get_real_time());
    pool_submit(request_site(listing->request)->readers, rank, ranked, listing);
}

static gboolean read_statuses(const char *list, unsigned *statuses, GError **error)
{
    *statuses = list ? 0 : ~0u;
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", -1);
    for (char **name = names; *name; name++) {
        unsigned status = 0;
        while (status < STATUS_COUNT && !g_str_equal(*name, asset_status_names[status]))
            status++;
        if (status == STATUS_COUNT)
            return fail(error, RULD_ERROR_INVALID, "\"%s\" is not a status, such as ok or stale",
                        *name);
        *statuses |= 1u << status;
    }
    return TRUE;
}

static gboolean read_listing(const struct request *request, struct listing *listing, GError **error)
{
    static const char *const formats[] = {"json", "csv", NULL};
    static const char *const levels[] = {"any", "warning", "critical", NULL};
    static const char *const directions[] = {"asc", "desc", NULL};
    size_t format = 0;
    size_t direction = 0;
    if (!argument_choice(request, "format", formats, &format, error))
        return FALSE;
    listing->csv = format == 1;
    listing->limit = listing->csv ? LIMIT_ASSETS : PAGE_ASSETS;
    listing->horizon = NAN;
    if (!read_statuses(request_query(request, "status"), &listing->statuses, error) ||
        !argument_choice(request, "level", levels, &listing->level, error) ||
        !argument_switch(request, "alarmed", &listing->alarmed, error) ||
        !argument_number(request, "horizon", 0, &listing->horizon, error) ||
        !argument_number(request, "min_probability", 0, &listing->least_probability, error) ||
        !argument_choice(request, "sort", order_names, &listing->order, error) ||
        !argument_choice(request, "order", directions, &direction, error) ||
        !argument_count(request, "offset", 0, LIMIT_ASSETS, &listing->offset, error) ||
        !argument_count(request, "limit", 0, LIMIT_ASSETS, &listing->limit, error))
        return FALSE;
    if (isnan(listing->horizon) &&
        (listing->least_probability > 0 || listing->order == BY_PROBABILITY))
        return fail(error, RULD_ERROR_INVALID,
                    "a probability of failure needs a horizon; give one");
    listing->descending = direction == 1;
    const char *search = request_query(request, "search");
    listing->search = search ? g_utf8_casefold(search, -1) : NULL;
    return TRUE;
}

gboolean get_assets(struct request *request, GError **error)
{
    const struct fleet *fleet = argument_fleet(request, error);
    struct listing *listing = request_state(request, sizeof *listing, clear_listing);
    listing->request = request;
    if (!fleet || !read_listing(request, listing, error))
        return FALSE;
    if (fleet->starting)
        rebuild_await_fleet(request_site(request), fleet->id, SETTLE_MS, take_roster, listing);
    else
        take_roster(listing);
    return TRUE;
}
