/* ruld demo: a daemon, and beside it a thread that trains a model and plays the plant. */
#include <ftw.h>
#include <signal.h>
#include <stdatomic.h>
#include <uv.h>

#include "daemon/cli/command.h"
#include "daemon/cli/dataset.h"
#include "daemon/cli/demo_feed.h"
#include "daemon/cli/option_range.h"
#include "daemon/cli/simulation.h"
#include "daemon/model/training.h"
#include "daemon/server.h"

#define SIMULATED_LIVES 300
#define NAP_US 20000 /* how soon a pause notices that the demo stops */

extern const struct command demo_command;

/* Of the lives, the first train the model and the others are streamed. */
static const struct script {
    const char *title, *fleet, *asset_prefix;
    double training_share;
    struct training_options training;
} simulated = {"simulated pumps",
               "simulated-pumps",
               "sim-pump-",
               0.4,
               {.cap = 120, .epochs = 25, .members = 4}},
  turbofans = {"NASA's simulated turbofans (C-MAPSS FD002)",
               "turbofans",
               "engine-",
               0.75,
               {.cap = 130, .epochs = 15, .members = 4}};

struct demo {
    const char *cmapss; /* the directory, or NULL */
    double rate;
    const char *directory;
    struct server *server;
    atomic_bool stopping; /* set by the daemon's thread */
    atomic_bool finished; /* set by the plant's, after `error` */
    GError *error;
};

static struct dataset *load_lives(const struct demo *demo, GError **error)
{
    g_auto(dataset_options_auto) options = {.all_failed = TRUE};
    if (demo->cmapss) {
        g_autofree char *path = g_build_filename(demo->cmapss, "train_FD002.txt", NULL);
        return dataset_load_training((char *[]){path, NULL}, &options, error);
    }
    struct simulation_plan plan = {
        .simulation = simulation_default(), .assets = SIMULATED_LIVES, .lives = 1};
    plan.simulation.mean_life = 180;
    plan.simulation.preventive = 0;
    g_autofree char *directory = g_build_filename(demo->directory, "simulated", NULL);
    g_autofree char *path = g_build_filename(directory, "train.csv", NULL);
    options.table.settings = g_build_filename(directory, "settings.json", NULL);
    if (!simulation_write(&plan, directory, error))
        return NULL;
    return dataset_load_training((char *[]){path, NULL}, &options, error);
}

static gboolean keep_training(G_GNUC_UNUSED const struct training_progress *progress, void *context)
{
    struct demo *demo = context;
    return !demo->stopping;
}

static gboolean train_and_deploy(struct demo *demo, const struct script *script,
                                 const struct dataset *dataset, size_t lives, struct client *client,
                                 GError **error)
{
    printf("Training on %zu lives of %s...\n", lives, script->title);
    fflush(stdout);
    struct training_options options = script->training;
    options.threads = g_get_num_processors();
    options.progress = keep_training;
    options.context = demo;
    g_autoptr(GBytes) model = model_train(dataset->schema, dataset->lives, lives, &options, error);
    g_autofree char *path = g_build_filename(demo->directory, "demo.model", NULL);
    if (!model || !g_file_set_contents(path, g_bytes_get_data(model, NULL),
                                       (gssize)g_bytes_get_size(model), error))
        return FALSE;
    g_autoptr(json_t) answer = client_deploy(client, script->fleet, path, error);
    return answer != NULL;
}

static void invite(const struct demo *demo, const struct script *script, const char *asset)
{
    const char *url = server_url(demo->server);
    printf("\nA fleet of %s is live at %s\n\n"
           "  curl %s/v1/fleets/%s/assets/%s/rul\n"
           "  curl %s/v1/fleets/%s/assets/%s/explanation\n"
           "  curl %s/v1/fleets/%s/assets\n\n"
           "Ctrl-C stops the demo and removes its data.\n",
           script->title, url, url, script->fleet, asset, url, script->fleet, asset, url,
           script->fleet);
    fflush(stdout);
}

static gboolean stream(struct demo *demo, struct demo_feed *feed, GError **error)
{
    gint64 due = g_get_monotonic_time();
    while (!demo->stopping) {
        const gint64 now = g_get_monotonic_time();
        if (now < due) {
            g_usleep((gulong)MIN(due - now, NAP_US));
            continue;
        }
        due = MAX(due + (gint64)(G_USEC_PER_SEC / demo->rate), now);
        if (!demo_feed_tick(feed, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean play(struct demo *demo, GError **error)
{
    const struct script *script = demo->cmapss ? &turbofans : &simulated;
    g_auto(client_options_auto) address = {.url = g_strdup(server_url(demo->server))};
    g_autoptr(client_auto) client = client_new(&address, error);
    g_autoptr(dataset_auto) dataset = client ? load_lives(demo, error) : NULL;
    if (!dataset)
        return FALSE;
    const size_t taught = (size_t)(script->training_share * (double)dataset->count);
    if (!train_and_deploy(demo, script, dataset, taught, client, error))
        return FALSE;
    const struct demo_plant plant = {
        .fleet = script->fleet,
        .asset_prefix = script->asset_prefix,
        .schema = dataset->schema,
        .lives = dataset->lives + taught,
        .life_count = dataset->count - taught,
    };
    g_autoptr(demo_feed_auto) feed = demo_feed_new(&plant, client);
    if (!demo_feed_backfill(feed, error))
        return FALSE;
    invite(demo, script, demo_feed_worn_asset(feed));
    return stream(demo, feed, error);
}

static void plant_thread(void *context)
{
    struct demo *demo = context;
    if (!play(demo, &demo->error) && demo->stopping)
        g_clear_error(&demo->error); /* it was cancelled */
    demo->finished = true;
    server_interrupt(demo->server);
}

static gboolean serve(struct demo *demo, const char *listen, GError **error)
{
    g_autofree char *data = g_build_filename(demo->directory, "data", NULL);
    g_autoptr(config_auto) config = config_load(NULL, error);
    if (!config || !config_set(config, "data", data, error) ||
        (listen && !config_set(config, "listen", listen, error)))
        return FALSE;
    demo->server = server_start(config, error);
    if (!demo->server)
        return FALSE;
    uv_thread_t plant;
    if (uv_thread_create(&plant, plant_thread, demo) != 0) {
        server_stop(demo->server);
        return fail(error, RULD_ERROR_FAILED, "could not start a thread");
    }
    /* After a signal the plant may still be waiting for an answer, so serve until it has left. */
    do {
        server_run(demo->server);
        demo->stopping = true;
    } while (!demo->finished);
    uv_thread_join(&plant);
    server_stop(demo->server);
    if (demo->error)
        g_propagate_error(error, demo->error);
    return !demo->error;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *walk)
{
    return remove(path);
}

static void terminate(G_GNUC_UNUSED int number)
{
    raise(SIGTERM);
}

static gboolean run(int argc, char **argv, GError **error)
{
    g_autofree char *listen = NULL;
    g_autofree char *cmapss = NULL;
    struct demo demo = {.rate = 1};
    const GOptionEntry entries[] = {
        {"listen", 0, 0, G_OPTION_ARG_STRING, &listen, "Listen here (127.0.0.1:8470)", "HOST:PORT"},
        {"cmapss", 0, 0, G_OPTION_ARG_FILENAME, &cmapss,
         "Use NASA's train_FD002.txt from this directory", "DIR"},
        {"rate", 0, 0, G_OPTION_ARG_DOUBLE, &demo.rate, "Cycles a second, for each asset (1)", "N"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = command_options(&demo_command, entries);
    if (!command_parse(&demo_command, options, &argc, &argv, 0, 0, error) ||
        !option_check_range("--rate", demo.rate, 0.01, 1000, error))
        return FALSE;
    g_autofree char *directory = g_dir_make_tmp("ruld-demo-XXXXXX", error);
    if (!directory)
        return FALSE;
    /* A closed terminal must not leave the directory behind. Under nohup the demo goes on. */
    if (signal(SIGHUP, terminate) == SIG_IGN)
        signal(SIGHUP, SIG_IGN);
    demo.cmapss = cmapss;
    demo.directory = directory;
    const gboolean served = serve(&demo, listen, error);
    if (nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        g_printerr("could not remove %s\n", directory);
    return served;
}

const struct command demo_command = {
    .name = "demo",
    .arguments = "",
    .summary = "Train on a simulated fleet, serve it, and stream its readings live",
    .example = "ruld demo\n"
               "ruld demo --cmapss ~/CMAPSSData --listen 127.0.0.1:9000",
    .run = run,
};
