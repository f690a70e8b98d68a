#include "daemon/fleet/retention.h"

#include "daemon/fleet/live.h"
#include "daemon/log.h"
#include "daemon/store/pruning.h"

#define ROUND_MS 3600000
#define WRITE_ASSETS 64

struct round {
    struct site *site;
    uint32_t fleet;
    struct pruning pruning;
    uint32_t next_asset;
    uint32_t assets[WRITE_ASSETS];
    size_t count, deleted;
};

static gboolean prune(struct store *store, G_GNUC_UNUSED uint32_t fleet, void *data,
                      struct change *change, G_GNUC_UNUSED GError **error)
{
    const struct round *round = data;
    for (size_t i = 0; i < round->count; i++)
        store_prune(store, round->assets[i], &round->pruning, change);
    return TRUE;
}

static int64_t cutoff(int64_t span_us)
{
    return span_us ? g_get_real_time() - span_us : INT64_MIN;
}

static void go_on(void *data, const struct change *change, const GError *error)
{
    struct round *round = data;
    struct site *site = round->site;
    struct fleet *fleet = site_fleet_by_id(site, round->fleet);
    round->deleted += change && !error ? change->deleted : 0;
    round->count = 0;
    for (; fleet && !error && !site->stopping && round->next_asset < site->assets->len &&
           round->count < WRITE_ASSETS;
         round->next_asset++) {
        const struct asset *asset = site_asset(site, round->next_asset);
        if (asset && asset->fleet == fleet)
            round->assets[round->count++] = asset->id;
    }
    if (fleet && round->count) {
        const struct retention *rules = &fleet->settings->retention;
        round->pruning = (struct pruning){cutoff(rules->lives_us), cutoff(rules->predictions_us),
                                          rules->failures};
        live_submit(site, &(struct live_write){.fleet = fleet->id,
                                               .kind = WRITE_VITAL,
                                               .apply = prune,
                                               .done = go_on,
                                               .data = round});
        return;
    }
    if (fleet && round->deleted)
        log_info("retention deleted %zu readings of \"%s\"", round->deleted, fleet->name);
    if (fleet)
        fleet->pruning = FALSE;
    g_free(round);
}

void retention_tick(struct site *site)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, site->fleets);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct fleet *fleet = value;
        const struct retention *rules = &fleet->settings->retention;
        if ((!rules->lives_us && !rules->predictions_us) || fleet->pruning ||
            uv_now(site->loop) < fleet->prune_ms)
            continue;
        fleet->pruning = TRUE;
        fleet->prune_ms = uv_now(site->loop) + ROUND_MS;
        go_on(g_memdup2(&(struct round){.site = site, .fleet = fleet->id}, sizeof(struct round)),
              NULL, NULL);
    }
}
