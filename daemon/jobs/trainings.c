#include "daemon/jobs/trainings.h"

#include "daemon/fleet/admin.h"
#include "daemon/formats/clock.h"
#include "daemon/jobs/comparison.h"
#include "daemon/jobs/retrain.h"
#include "daemon/jobs/schedule.h"
#include "daemon/log.h"
#include "daemon/store/event_log.h"
#include "daemon/store/paperwork.h"

#define TRAINER_NICENESS 19
#define CURVE_POINTS 1000

struct trainings {
    struct site *site;
    struct pool *trainer;
    struct schedule *schedule;
    GQueue pending; /* those on disk; the head is running */
    GList *arriving;
    size_t unsaved;
};

struct training {
    struct trainings *trainings;
    uint32_t fleet;
    int64_t id;
    json_t *document;
    atomic_bool cancelled;
    training_queued *queued;
    void *data;

    struct retrain retrain;
    GBytes *file;
    uint32_t version;
    struct comparison *comparison;
    json_t *verdict;
};

static void begin(struct training *training);

static void put(struct training *training, const char *key, json_t *value)
{
    json_object_set_new(training->document, key, value);
}

static void announce(const struct training *training)
{
    site_announce(training->trainings->site, "training", training->fleet, 0, training->document);
}

struct saving {
    struct trainings *trainings;
    struct training *first; /* if this is what gives it its id */
    uint32_t fleet;
    int64_t id;
    size_t failures;
    GString *document, *decision;
};

static gboolean write_down(struct store *store, void *data, GError **error)
{
    struct saving *saving = data;
    saving->id = store_save_training(store, saving->fleet, saving->id, saving->document->str);
    saving->failures = saving->first ? store_count_failures_now(store, saving->fleet) : 0;
    if (saving->id && saving->decision)
        store_add_decision(store, saving->fleet, saving->decision->str);
    return saving->id || fail(error, RULD_ERROR_NOT_FOUND, "the fleet has been deleted");
}

static void free_training(struct training *training)
{
    retrain_clear(&training->retrain);
    g_clear_pointer(&training->file, g_bytes_unref);
    comparison_free(training->comparison);
    json_decref(training->verdict);
    json_decref(training->document);
    g_free(training);
}

static void arrive(struct training *training, int64_t id, const GError *error)
{
    struct trainings *trainings = training->trainings;
    trainings->arriving = g_list_remove(trainings->arriving, training);
    training->id = id;
    put(training, "id", json_integer(id));
    if (training->queued)
        training->queued(training->data, training->document, error);
    if (error) {
        free_training(training);
        return;
    }
    announce(training);
    g_queue_push_tail(&trainings->pending, training);
    if (trainings->pending.length == 1)
        begin(training);
}

static void written_down(void *data, const GError *error)
{
    g_autofree struct saving *saving = data;
    saving->trainings->unsaved--;
    g_string_free(saving->document, TRUE);
    if (saving->decision)
        g_string_free(saving->decision, TRUE);
    if (!saving->first)
        return;
    put(saving->first, "failures", json_integer((json_int_t)saving->failures));
    arrive(saving->first, saving->id, error);
}

static void save(struct training *training, const json_t *decision)
{
    struct saving *saving = g_new(struct saving, 1);
    *saving = (struct saving){.trainings = training->trainings,
                              .first = training->id ? NULL : training,
                              .fleet = training->fleet,
                              .id = training->id,
                              .document = json_write(training->document),
                              .decision = decision ? json_write(decision) : NULL};
    training->trainings->unsaved++;
    store_submit(training->trainings->site->store,
                 &(struct store_write){.kind = training->id ? WRITE_VITAL : WRITE_REQUEST,
                                       .apply = write_down,
                                       .done = written_down,
                                       .data = saving});
}

static void end(struct training *training, const json_t *decision, const GError *error)
{
    struct trainings *trainings = training->trainings;
    const char *fleet = json_string_value(json_object_get(training->document, "fleet"));
    const gboolean cancelled = error && training->cancelled;
    put(training, "state", json_string(cancelled ? "cancelled" : error ? "failed" : "done"));
    put(training, "finished", clock_to_json(CLOCK_TIME, g_get_real_time()));
    if (error && !cancelled) {
        g_autofree char *message = g_utf8_make_valid(
            trainings->site->stopping ? "the daemon was stopped" : error->message, -1);
        put(training, "error", json_string(message));
        log_warning("the training of \"%s\" failed: %s", fleet, message);
    }
    save(training, decision);
    announce(training);
    const gboolean was_running = g_queue_peek_head(&trainings->pending) == training;
    g_queue_remove(&trainings->pending, training);
    free_training(training);
    if (was_running && trainings->pending.length)
        begin(g_queue_peek_head(&trainings->pending));
}

static void promoted(void *data, G_GNUC_UNUSED const struct fleet_changed *changed,
                     const GError *error)
{
    put(data, "activated", json_boolean(!error));
    end(data, NULL, error);
}

/* A first model displaces nothing, so it is enough that going by age alone is not as good. */
static void decide(void *data, const GError *error)
{
    struct training *training = data;
    struct site *site = training->trainings->site;
    const struct fleet *fleet = site_fleet_by_id(site, training->fleet);
    if (error || !fleet) {
        end(training, NULL, error);
        return;
    }
    const char *verdict = json_string_value(json_object_get(training->verdict, "verdict"));
    const char *reason = json_string_value(json_object_get(training->verdict, "reason"));
    put(training, "verdict", json_string(verdict));
    put(training, "reason", json_string(reason));
    const gboolean unchanged = json_integer_value(json_object_get(training->verdict, "active")) ==
                               fleet->pipeline->version;
    const gboolean first = !fleet->pipeline->model && !g_str_equal(verdict, "not_better");
    const gboolean better =
        fleet->settings->retraining.promotes && unchanged && g_str_equal(verdict, "better");
    if ((first || better) && !training->cancelled) {
        g_autofree char *why =
            g_strconcat(first ? "It is the fleet's first model. " : "", reason, NULL);
        admin_submit(site,
                     &(struct fleet_change){.fleet = fleet->name,
                                            .id = fleet->id,
                                            .activate = TRUE,
                                            .version = training->version,
                                            .reason = why},
                     promoted, training);
        return;
    }
    g_autofree char *why = g_strconcat(
        reason,
        fleet->settings->retraining.promotes || !fleet->pipeline->model ? ""
                                                                        : " Promotion is manual.",
        NULL);
    g_autoptr(json_t) decision =
        admin_decision("left_candidate", training->version, fleet->pipeline->version, NULL, why);
    end(training, decision, NULL);
}

static gboolean compare(struct store_reader *reader, void *data, GError **error)
{
    struct training *training = data;
    training->verdict = comparison_run(reader, training->comparison, error);
    return store_reader_check(reader, training->verdict ? error : NULL) && training->verdict;
}

static void registered(void *data, const struct fleet_changed *changed, const GError *error)
{
    struct training *training = data;
    if (!changed->fleet) {
        end(training, NULL, error);
        return;
    }
    training->version = changed->version;
    put(training, "model", json_integer(changed->version));
    training->comparison =
        comparison_new(training->trainings->site, changed->fleet, changed->version);
    pool_submit(training->trainings->trainer, compare, decide, training);
}

static void trained(void *data, const GError *error)
{
    struct training *training = data;
    json_object_set(training->document, "lives",
                    training->retrain.lives ? training->retrain.lives : json_null());
    if (error) {
        end(training, NULL, error);
        return;
    }
    const struct fleet_change change = {
        .fleet = json_string_value(json_object_get(training->document, "fleet")),
        .id = training->fleet,
        .model = training->file};
    admin_submit(training->trainings->site, &change, registered, training);
}

struct bulletin {
    struct training *training;
    json_t *progress;
};

static void show_progress(void *data)
{
    g_autofree struct bulletin *bulletin = data;
    struct training *training = bulletin->training;
    json_t *curve = json_object_get(training->document, "curve");
    if (json_array_size(curve) == CURVE_POINTS)
        for (size_t i = 1; i < json_array_size(curve); i++)
            json_array_remove(curve, i);
    json_array_append(curve, bulletin->progress);
    put(training, "progress", bulletin->progress);
    g_autoptr(json_t) brief = json_copy(training->document);
    json_object_del(brief, "curve");
    site_announce(training->trainings->site, "training", training->fleet, 0, brief);
}

/* On the trainer. The mailbox keeps its order, so the training outlives what is posted here. */
static gboolean go_on(void *data, json_t *progress)
{
    struct training *training = data;
    struct site *site = training->trainings->site;
    if (progress)
        mailbox_post(site->mailbox, show_progress,
                     g_memdup2(&(struct bulletin){training, progress}, sizeof(struct bulletin)));
    return !training->cancelled && !site->stopping;
}

static gboolean train(struct store_reader *reader, void *data, GError **error)
{
    struct training *training = data;
    if (!training->retrain.settings || !go_on(training, NULL))
        return fail(error, RULD_ERROR_CONFLICT, "it was cancelled");
    training->file = retrain_run(reader, &training->retrain, error);
    return training->file != NULL;
}

static void begin(struct training *training)
{
    const struct fleet *fleet = site_fleet_by_id(training->trainings->site, training->fleet);
    training->retrain = (struct retrain){
        .fleet = training->fleet,
        .training = training->id,
        .settings = fleet ? settings_ref(fleet->settings) : NULL,
        .active = fleet ? pipeline_ref(fleet->pipeline) : NULL,
        .options = json_deep_copy(json_object_get(training->document, "options")),
        .go_on = go_on,
        .data = training,
    };
    put(training, "state", json_string("running"));
    put(training, "started", clock_to_json(CLOCK_TIME, g_get_real_time()));
    save(training, NULL);
    announce(training);
    pool_submit(training->trainings->trainer, train, trained, training);
}

static struct training *find_in(const GList *list, uint32_t fleet)
{
    for (; list; list = list->next)
        if (((struct training *)list->data)->fleet == fleet)
            return list->data;
    return NULL;
}

gboolean trainings_request(struct trainings *trainings, const struct fleet *fleet, json_t *options,
                           const char *trigger, const char *by, training_queued *queued, void *data,
                           GError **error)
{
    if (find_in(trainings->pending.head, fleet->id) || find_in(trainings->arriving, fleet->id))
        return fail(error, RULD_ERROR_CONFLICT,
                    "the fleet is being trained already; wait for that, or cancel it");
    if (!retrain_check_options(options, fleet->settings->schema, error))
        return FALSE;
    struct training *training = g_new(struct training, 1);
    *training = (struct training){
        .trainings = trainings,
        .fleet = fleet->id,
        .queued = queued,
        .data = data,
        .document = json_pack(
            "{s:n, s:s, s:s, s:s, s:s?, s:O, s:o, s:n, s:n, s:n, s:[], s:n, s:b, s:n}", "id",
            "fleet", fleet->name, "state", "queued", "trigger", trigger, "by", by, "options",
            options, "requested", clock_to_json(CLOCK_TIME, g_get_real_time()), "started",
            "finished", "progress", "curve", "model", "activated", FALSE, "error"),
    };
    trainings->arriving = g_list_prepend(trainings->arriving, training);
    save(training, NULL);
    return TRUE;
}

json_t *trainings_find(const struct trainings *trainings, uint32_t fleet)
{
    const struct training *training = find_in(trainings->pending.head, fleet);
    return training ? training->document : NULL;
}

void trainings_cancel_fleet(struct trainings *trainings, uint32_t fleet)
{
    struct training *training = find_in(trainings->pending.head, fleet);
    if (!training)
        return;
    training->cancelled = true;
    g_autoptr(GError) error = g_error_new(RULD_ERROR, RULD_ERROR_CONFLICT, "it was cancelled");
    if (training != g_queue_peek_head(&trainings->pending))
        end(training, NULL, error);
}

void trainings_tick(struct trainings *trainings)
{
    schedule_tick(trainings->schedule);
}

static gboolean fail_interrupted(struct store *store, G_GNUC_UNUSED void *data,
                                 G_GNUC_UNUSED GError **error)
{
    store_fail_trainings(store, "the daemon was restarted");
    return TRUE;
}

struct trainings *trainings_new(struct site *site, GError **error)
{
    struct pool *trainer =
        pool_new(site->store, site->mailbox, "trainer", 1, TRAINER_NICENESS, error);
    if (!trainer)
        return NULL;
    struct trainings *trainings = g_new(struct trainings, 1);
    *trainings =
        (struct trainings){.site = site, .trainer = trainer, .schedule = schedule_new(site)};
    store_submit(site->store,
                 &(struct store_write){.kind = WRITE_VITAL, .apply = fail_interrupted});
    return trainings;
}

size_t trainings_pending(const struct trainings *trainings)
{
    return trainings->pending.length;
}

gboolean trainings_idle(const struct trainings *trainings)
{
    return !trainings || (!trainings->pending.length && !trainings->unsaved);
}

void trainings_free(struct trainings *trainings)
{
    if (!trainings)
        return;
    pool_free(trainings->trainer);
    g_free(trainings->schedule);
    g_free(trainings);
}
