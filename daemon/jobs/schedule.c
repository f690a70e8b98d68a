#include "daemon/jobs/schedule.h"

#include "daemon/formats/clock.h"
#include "daemon/jobs/trainings.h"
#include "daemon/store/catalog.h"
#include "daemon/store/event_log.h"
#include "daemon/store/paperwork.h"

#define LOOK_MS 2000

struct schedule {
    struct site *site;
    uint64_t next_ms;
    size_t looking;
};

struct look {
    struct schedule *schedule;
    uint32_t fleet;
    struct retraining rules;
    const char *trigger; /* NULL if it is not due */
};

/* Counts from the last training, whatever became of it: one that failed would fail again. */
static gboolean look_at_fleet(struct store_reader *reader, void *data, GError **error)
{
    struct look *look = data;
    g_autoptr(json_t) trainings = store_list_trainings(reader, look->fleet, 0, 1);
    const json_t *last = json_array_get(trainings, 0);
    const char *state = json_string_value(json_object_get(last, "state"));
    if (g_strcmp0(state, "queued") == 0 || g_strcmp0(state, "running") == 0)
        return TRUE;
    const size_t failures = store_count_failures(reader, look->fleet);
    const size_t failures_then = (size_t)json_integer_value(json_object_get(last, "failures"));
    int64_t last_us = store_newest_model_time(reader, look->fleet);
    if (last)
        clock_from_json(CLOCK_TIME, json_object_get(last, "requested"), &last_us, NULL);
    if (look->rules.after_failures && failures >= failures_then + look->rules.after_failures)
        look->trigger = "failures";
    else if (look->rules.every_us && failures &&
             g_get_real_time() - last_us >= look->rules.every_us)
        look->trigger = "schedule";
    return store_reader_check(reader, error);
}

static void looked(void *data, const GError *error)
{
    g_autofree struct look *look = data;
    struct site *site = look->schedule->site;
    const struct fleet *fleet = site_fleet_by_id(site, look->fleet);
    g_autoptr(json_t) options = json_object();
    look->schedule->looking--;
    if (!error && fleet && look->trigger && !site->stopping)
        trainings_request(site->trainings, fleet, options, look->trigger, NULL, NULL, NULL, NULL);
}

struct schedule *schedule_new(struct site *site)
{
    return g_memdup2(&(struct schedule){.site = site}, sizeof(struct schedule));
}

void schedule_tick(struct schedule *schedule)
{
    struct site *site = schedule->site;
    if (schedule->looking || uv_now(site->loop) < schedule->next_ms)
        return;
    schedule->next_ms = uv_now(site->loop) + LOOK_MS;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, site->fleets);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct fleet *fleet = value;
        const struct look look = {
            .schedule = schedule, .fleet = fleet->id, .rules = fleet->settings->retraining};
        if ((!look.rules.every_us && !look.rules.after_failures) ||
            trainings_find(site->trainings, fleet->id))
            continue;
        schedule->looking++;
        pool_submit(site->analysts, look_at_fleet, looked, g_memdup2(&look, sizeof look));
    }
}
