/* Prometheus's text format. The loop copies what it knows; a worker writes it out. */
#include "daemon/fleet/alarm_book.h"
#include "daemon/fleet/report.h"
#include "daemon/http/exchange.h"
#include "daemon/http/handlers.h"
#include "daemon/jobs/trainings.h"
#include "daemon/limits.h"
#include "daemon/store/alarm_log.h"
#include "daemon/version.h"

struct fleet_sample {
    char *label; /* fleet="name" */
    enum clock_kind clock;
    uint32_t model;
    struct fleet_counts counts;
    size_t alarms[ALARM_KINDS][LEVEL_COUNT];
    struct roster *roster;
};

struct scrape {
    struct request *request;
    GArray *fleets;
    GString *text;
};

static void clear_sample(void *data)
{
    struct fleet_sample *sample = data;
    g_free(sample->label);
    roster_free(sample->roster);
}

static void clear_scrape(void *data)
{
    struct scrape *scrape = data;
    g_array_unref(scrape->fleets);
    if (scrape->text)
        g_string_free(scrape->text, TRUE);
}

/* Names have no line breaks, so these two are all there is to escape. */
static GString *append_label(GString *text, const char *name, const char *value)
{
    g_string_append_printf(text, "%s=\"", name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            g_string_append_c(text, '\\');
        g_string_append_c(text, *value);
    }
    return g_string_append_c(text, '"');
}

static void begin_family(GString *text, const char *name, const char *help)
{
    g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void append_single(GString *text, const char *name, const char *help, double value)
{
    begin_family(text, name, help);
    g_string_append_printf(text, "%s %.15g\n", name, value);
}

static struct fleet_sample *sample_at(const struct scrape *scrape, size_t index)
{
    return &g_array_index(scrape->fleets, struct fleet_sample, index);
}

static void append_fleets(const struct scrape *scrape, GString *text)
{
    const guint count = scrape->fleets->len;
    begin_family(text, "ruld_readings_total", "Readings that arrived, by what became of them.");
    for (guint i = 0; i < count; i++) {
        const struct fleet_sample *fleet = sample_at(scrape, i);
        const char *const outcomes[] = {"stored", "duplicate", "set_aside", "rejected"};
        const uint64_t values[] = {fleet->counts.stored, fleet->counts.duplicates,
                                   fleet->counts.set_aside, fleet->counts.rejected};
        for (size_t j = 0; j < G_N_ELEMENTS(values); j++)
            g_string_append_printf(text,
                                   "ruld_readings_total{%s,outcome=\"%s\"} %" G_GUINT64_FORMAT "\n",
                                   fleet->label, outcomes[j], values[j]);
    }
    begin_family(text, "ruld_model_version", "The active model, or 0.");
    for (guint i = 0; i < count; i++)
        g_string_append_printf(text, "ruld_model_version{%s} %u\n", sample_at(scrape, i)->label,
                               sample_at(scrape, i)->model);
    begin_family(text, "ruld_assets", "Assets, by status.");
    for (guint i = 0; i < count; i++) {
        const GArray *reports = sample_at(scrape, i)->roster->reports;
        size_t counts[STATUS_COUNT] = {0};
        for (guint j = 0; j < reports->len; j++)
            counts[g_array_index(reports, struct report, j).status]++;
        for (size_t status = 0; status < STATUS_COUNT; status++)
            g_string_append_printf(text, "ruld_assets{%s,status=\"%s\"} %zu\n",
                                   sample_at(scrape, i)->label, asset_status_names[status],
                                   counts[status]);
    }
    begin_family(text, "ruld_alarms", "Active alarms that are not shelved.");
    for (guint i = 0; i < count; i++)
        for (size_t kind = 0; kind < ALARM_KINDS; kind++)
            for (size_t level = LEVEL_WARNING; level < LEVEL_COUNT; level++)
                g_string_append_printf(text, "ruld_alarms{%s,kind=\"%s\",level=\"%s\"} %zu\n",
                                       sample_at(scrape, i)->label, alarm_kind_names[kind],
                                       alarm_level_names[level],
                                       sample_at(scrape, i)->alarms[kind][level]);
}

struct asset_series {
    const struct fleet_sample *fleet;
    const struct report *report;
};

/* By the share of the cap that is left, so that fleets of different units compare. */
static int compare_series(const void *a, const void *b)
{
    double shares[2];
    for (int i = 0; i < 2; i++) {
        const struct report *report = ((const struct asset_series *)(i ? b : a))->report;
        const double cap = model_cap(report->pipeline->model);
        shares[i] = report->outlook.prediction.rul /
                    (isfinite(cap) ? cap : report->outlook.prediction.rul + 100);
    }
    return (shares[0] > shares[1]) - (shares[0] < shares[1]);
}

static const struct asset_family {
    const char *name, *help;
    size_t offset;
} asset_families[] = {
    {"ruld_rul", "Remaining useful life.", offsetof(struct prediction, rul)},
    {"ruld_rul_lower", "Lower bound of its 90% interval.", offsetof(struct prediction, lower)},
    {"ruld_rul_upper", "Upper bound of its 90% interval; absent where open.",
     offsetof(struct prediction, upper)},
};

static void append_asset_family(GString *text, const GArray *all, const struct asset_family *family,
                                enum clock_kind clock)
{
    g_autofree char *name =
        g_strconcat(family->name, clock == CLOCK_TIME ? "_seconds" : "_cycles", NULL);
    begin_family(text, name, family->help);
    for (guint i = 0; i < MIN(all->len, LIMIT_METRIC_ASSETS); i++) {
        const struct asset_series *series = &g_array_index(all, struct asset_series, i);
        const struct report *report = series->report;
        const float steps =
            *(const float *)((const char *)&report->outlook.prediction + family->offset);
        if (series->fleet->clock != clock || isnan(steps))
            continue;
        const double scale =
            clock == CLOCK_TIME ? 3600 * schema_units_per_step(report->pipeline->schema) : 1;
        g_string_append_printf(text, "%s{%s,", name, series->fleet->label);
        g_string_append_printf(append_label(text, "asset", report->asset), "} %.7g\n",
                               steps * scale);
    }
}

/* A stale asset has no series, or it would stay as healthy as it last was. */
static void append_assets(const struct scrape *scrape, GString *text)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct asset_series));
    for (guint i = 0; i < scrape->fleets->len; i++) {
        const GArray *reports = sample_at(scrape, i)->roster->reports;
        for (guint j = 0; j < reports->len; j++) {
            const struct asset_series series = {sample_at(scrape, i),
                                                &g_array_index(reports, struct report, j)};
            const struct outlook *outlook = &series.report->outlook;
            if (outlook->predicted && !isnan(outlook->prediction.rul) &&
                series.report->status != STATUS_STALE)
                g_array_append_val(all, series);
        }
    }
    g_array_sort(all, compare_series);
    for (size_t i = 0; i < G_N_ELEMENTS(asset_families); i++) {
        append_asset_family(text, all, &asset_families[i], CLOCK_CYCLE);
        append_asset_family(text, all, &asset_families[i], CLOCK_TIME);
    }
    append_single(text, "ruld_assets_without_series",
                  "Assets past the cap on series; they have the most life left.",
                  all->len - MIN(all->len, LIMIT_METRIC_ASSETS));
}

static double resident_bytes(void)
{
    size_t bytes = 0;
    uv_resident_set_memory(&bytes);
    return (double)bytes;
}

static gboolean write_rest(struct store_reader *reader, void *data, GError **error)
{
    struct scrape *scrape = data;
    append_single(scrape->text, "process_resident_memory_bytes", "Memory in use.",
                  resident_bytes());
    append_single(scrape->text, "ruld_outbox_notifications",
                  "Notifications that their receivers have not taken yet.",
                  (double)store_count_notifications(reader));
    append_fleets(scrape, scrape->text);
    append_assets(scrape, scrape->text);
    return store_reader_check(reader, error);
}

static void send_metrics(void *data, const GError *error)
{
    struct scrape *scrape = data;
    if (error)
        reply_error(scrape->request, error);
    else
        reply_text(scrape->request, 200, "text/plain; version=0.0.4; charset=utf-8",
                   g_steal_pointer(&scrape->text));
}

static void append_daemon(const struct request *request, GString *text)
{
    const struct site *site = request_site(request);
    const struct store_health health = store_health(site->store);
    begin_family(text, "ruld_build_info", "Which ruld this is.");
    g_string_append(text, "ruld_build_info{version=\"" RULD_VERSION "\"} 1\n");
    begin_family(text, "ruld_http_requests_total", "Requests answered, by class of status.");
    for (int hundreds = 2; hundreds < STATUS_CLASSES; hundreds++)
        g_string_append_printf(text,
                               "ruld_http_requests_total{code=\"%dxx\"} %" G_GUINT64_FORMAT "\n",
                               hundreds, http_answers(request)[hundreds]);
    append_single(text, "ruld_rejections_total", "Lines and requests that could not be read.",
                  (double)site->rejected);
    append_single(text, "ruld_commits_total", "Synced transactions.", (double)health.commits);
    append_single(text, "ruld_write_queue_bytes", "Writes that wait for the disk.",
                  (double)health.queued_bytes);
    append_single(text, "ruld_database_bytes", "The database's size.",
                  (double)health.database_bytes);
    append_single(text, "ruld_wal_bytes", "Its write-ahead log's size.", (double)health.log_bytes);
    append_single(text, "ruld_disk_free_bytes", "Room on its disk.", (double)health.free_bytes);
    append_single(text, "ruld_disk_full", "1 while writes are refused for lack of room.",
                  health.disk_full);
    append_single(text, "ruld_trainings_pending", "Trainings that are queued or running.",
                  (double)trainings_pending(site->trainings));
}

gboolean get_metrics(struct request *request, G_GNUC_UNUSED GError **error)
{
    const struct site *site = request_site(request);
    struct scrape *scrape = request_state(request, sizeof *scrape, clear_scrape);
    *scrape = (struct scrape){.request = request,
                              .fleets = g_array_new(FALSE, FALSE, sizeof(struct fleet_sample)),
                              .text = g_string_new(NULL)};
    g_array_set_clear_func(scrape->fleets, clear_sample);
    append_daemon(request, scrape->text);

    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* fleet id to index in `fleets` */
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, site->fleets);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct fleet *fleet = value;
        const struct fleet_sample sample = {
            .label = g_string_free(append_label(g_string_new(NULL), "fleet", fleet->name), FALSE),
            .clock = fleet->settings->schema->rules.clock,
            .model = fleet->pipeline->version,
            .counts = fleet->counts,
            .roster = roster_take(fleet, g_get_real_time()),
        };
        g_hash_table_insert(places, GUINT_TO_POINTER(fleet->id),
                            GUINT_TO_POINTER(scrape->fleets->len));
        g_array_append_val(scrape->fleets, sample);
    }
    g_hash_table_iter_init(&iterator, site->alarms->active);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct alarm *alarm = value;
        const guint place =
            GPOINTER_TO_UINT(g_hash_table_lookup(places, GUINT_TO_POINTER(alarm->fleet)));
        sample_at(scrape, place)->alarms[alarm->kind][alarm->level] += !alarm->shelved_until_us;
    }
    pool_submit(site->readers, write_rest, send_metrics, scrape);
    return TRUE;
}
