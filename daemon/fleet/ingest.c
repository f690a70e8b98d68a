#include "daemon/fleet/ingest.h"

#include "daemon/fleet/live.h"
#include "daemon/formats/clock.h"
#include "daemon/store/readings.h"

#define REJECTIONS_KEPT 200

struct ingest {
    struct site *site;
    struct fleet_counts counts;
    GError *error;
    size_t waits;
    ingest_done *done;
    void *data;
};

struct part {
    struct ingest *ingest;
    const struct batch *batch;
    uint32_t fleet;
    int64_t received_us, latest_clock;
};

void ingest_note_rejection(struct site *site, const char *source, const struct rejection *rejection)
{
    struct fleet *fleet = rejection->fleet ? site_fleet(site, rejection->fleet, NULL) : NULL;
    if (fleet)
        fleet->counts.rejected++;
    site->rejected++;
    g_autofree char *reason = g_utf8_make_valid(rejection->reason, -1);
    g_queue_push_head(&site->rejections,
                      json_pack("{s:o, s:s, s:o?, s:o?, s:s, s:s?}", "received",
                                clock_to_json(CLOCK_TIME, g_get_real_time()), "source", source,
                                "fleet", json_string(rejection->fleet), "line",
                                rejection->line ? json_integer(rejection->line) : NULL, "reason",
                                reason, "text", rejection->text));
    if (site->rejections.length > REJECTIONS_KEPT)
        json_decref(g_queue_pop_tail(&site->rejections));
}

static void stop_waiting(struct ingest *ingest)
{
    if (--ingest->waits)
        return;
    ingest->done(ingest->data, &ingest->counts, ingest->error);
    g_clear_error(&ingest->error);
    g_free(ingest);
}

static void count(struct fleet_counts *counts, const struct change *change)
{
    counts->stored += change->stored;
    counts->duplicates += change->duplicates;
    counts->set_aside += change->set_aside;
    counts->replaced += change->replaced;
    counts->new_runs += change->new_runs;
}

static void part_done(void *data, const struct change *change, const GError *error)
{
    g_autofree struct part *part = data;
    struct ingest *ingest = part->ingest;
    struct fleet *fleet = site_fleet_by_id(ingest->site, part->fleet);
    if (error && !ingest->error)
        ingest->error = g_error_copy(error);
    if (!error)
        count(&ingest->counts, change);
    if (!error && fleet)
        count(&fleet->counts, change);
    stop_waiting(ingest);
}

static gboolean store_part(struct store *store, uint32_t fleet, void *data, struct change *change,
                           GError **error)
{
    const struct part *part = data;
    return store_add_readings(store, fleet, part->batch, part->received_us, part->latest_clock,
                              change, error);
}

static void submit_part(struct ingest *ingest, const struct batch *batch)
{
    const struct fleet *fleet =
        site_fleet(ingest->site, batch->fleet, ingest->error ? NULL : &ingest->error);
    if (!fleet || batch->count == 0)
        return;
    const int64_t now_us = g_get_real_time();
    struct part *part = g_new(struct part, 1);
    *part = (struct part){.ingest = ingest,
                          .batch = batch,
                          .fleet = fleet->id,
                          .received_us = now_us,
                          .latest_clock = settings_latest_clock(fleet->settings, now_us)};
    ingest->waits++;
    live_submit(ingest->site, &(struct live_write){
                                  .fleet = fleet->id,
                                  .kind = WRITE_REQUEST,
                                  .bytes = batch->count * entry_size(batch->schema->rules.sensors),
                                  .apply = store_part,
                                  .done = part_done,
                                  .data = part});
}

void ingest_submit(struct site *site, const struct intake *intake, const char *source,
                   ingest_done *done, void *data)
{
    struct ingest *ingest = g_new(struct ingest, 1);
    *ingest = (struct ingest){
        .site = site, .counts.rejected = intake->rejected, .waits = 1, .done = done, .data = data};
    const guint listed = intake->rejections ? intake->rejections->len : 0;
    for (guint i = 0; i < listed; i++)
        ingest_note_rejection(site, source, intake->rejections->pdata[i]);
    site->rejected += intake->rejected - listed;
    const gboolean room =
        live_has_room(site->live) ||
        fail(&ingest->error, RULD_ERROR_BUSY,
             "readings are arriving faster than they can be stepped; send these again shortly");
    for (guint i = 0; room && i < intake->batches->len; i++)
        submit_part(ingest, intake->batches->pdata[i]);
    stop_waiting(ingest);
}

struct errand {
    struct site *site;
    const struct intake *intake;
    const char *source;
    GError *error;
    uv_sem_t finished;
};

static void errand_done(void *data, G_GNUC_UNUSED const struct fleet_counts *counts,
                        const GError *error)
{
    struct errand *errand = data;
    errand->error = error ? g_error_copy(error) : NULL;
    uv_sem_post(&errand->finished);
}

static void run_errand(void *data)
{
    struct errand *errand = data;
    ingest_submit(errand->site, errand->intake, errand->source, errand_done, errand);
}

gboolean ingest_and_wait(struct site *site, const struct intake *intake, const char *source,
                         GError **error)
{
    struct errand errand = {.site = site, .intake = intake, .source = source};
    uv_sem_init(&errand.finished, 0);
    mailbox_post(site->mailbox, run_errand, &errand);
    uv_sem_wait(&errand.finished);
    uv_sem_destroy(&errand.finished);
    if (!errand.error)
        return TRUE;
    g_propagate_error(error, errand.error);
    return FALSE;
}
