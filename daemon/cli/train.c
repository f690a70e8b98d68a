#include <stdio.h>

#include "daemon/cli/command.h"
#include "daemon/cli/dataset.h"
#include "daemon/cli/model_output.h"
#include "daemon/cli/option_range.h"
#include "daemon/cli/train_checks.h"
#include "daemon/cli/train_report.h"
#include "daemon/cli/train_specs.h"
#include "daemon/formats/table.h"

#define UNSET G_MININT

extern const struct command train_command;

struct arguments {
    char *out, *preset, *cap, *prior, *loss, *stop_on;
    gint64 seed;
    int epochs, members, threads, regimes, experts;
    double weight;
    float shares[MOST_REGIMES];
};

static void arguments_clear(struct arguments *arguments)
{
    char *texts[] = {arguments->out,   arguments->preset, arguments->cap,
                     arguments->prior, arguments->loss,   arguments->stop_on};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

typedef struct arguments arguments_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(arguments_auto, arguments_clear)

static gboolean parse(struct arguments *to, struct dataset_options *dataset,
                      struct train_specs *specs, int *argc, char ***argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &to->out, "The model file to write", "MODEL"},
        {"cap", 0, 0, G_OPTION_ARG_STRING, &to->cap,
         "The most RUL to predict, or \"none\" (chosen from the data)", "STEPS"},
        {"preset", 0, 0, G_OPTION_ARG_STRING, &to->preset, "default, or paper", "NAME"},
        {"seed", 0, 0, G_OPTION_ARG_INT64, &to->seed, "The same seed gives the same model (1)",
         "N"},
        {"regimes", 0, 0, G_OPTION_ARG_INT, &to->regimes,
         "The number of operating conditions (found from the data)", "N"},
        {"prior", 0, 0, G_OPTION_ARG_STRING, &to->prior,
         "Their expected shares, such as 0.5,0.3,0.2", "LIST"},
        {"epochs", 0, 0, G_OPTION_ARG_INT, &to->epochs, "Fewer is faster and less accurate", "N"},
        {"members", 0, 0, G_OPTION_ARG_INT, &to->members, "Networks in the ensemble; likewise",
         "N"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &to->threads, "Members trained at once (all cores)",
         "N"},
        {"experts", 0, 0, G_OPTION_ARG_INT, &to->experts,
         "Paper preset: experts (6); 1 is its MLP-LSTM-MLP baseline", "N"},
        {"loss", 0, 0, G_OPTION_ARG_STRING, &to->loss, "Paper preset: constrained, or simple",
         "NAME"},
        {"constraint-weight", 0, 0, G_OPTION_ARG_DOUBLE, &to->weight,
         "Paper preset: the pull towards the prior (1)", "X"},
        {"stop-on", 0, 0, G_OPTION_ARG_STRING, &to->stop_on,
         "Paper preset: the validation loss, simple or constrained", "NAME"},
        {0},
    };
    g_autoptr(GOptionContext) context = command_options(&train_command, entries);
    dataset_options_add(context, dataset, TRUE);
    train_specs_add(context, specs);
    return command_parse(&train_command, context, argc, argv, 0, -1, error);
}

/* For an option that is one of two words: sets whether it is the one that is not the default. */
static gboolean choose(const char *option, const char *given, const char *usual, const char *other,
                       gboolean *is_other, GError **error)
{
    *is_other = g_strcmp0(given, other) == 0;
    if (given && !*is_other && !g_str_equal(given, usual))
        return fail(error, RULD_ERROR_INVALID, "%s must be %s or %s", option, usual, other);
    return TRUE;
}

static gboolean take_count(const char *option, int given, double most, size_t *count,
                           GError **error)
{
    if (given == UNSET)
        return TRUE;
    *count = (size_t)given;
    return option_check_range(option, given, 1, most, error);
}

static gboolean take_cap(const char *text, double *cap, GError **error)
{
    if (!text)
        return TRUE;
    const gboolean none = g_str_equal(text, "none");
    *cap = none ? INFINITY : option_number(text);
    return none || option_check_range("--cap, if not \"none\",", *cap, 1, 1e9, error);
}

static gboolean take_prior(struct arguments *given, struct training_options *options,
                           GError **error)
{
    if (!given->prior)
        return TRUE;
    g_auto(GStrv) parts = g_strsplit(given->prior, ",", -1);
    const size_t count = g_strv_length(parts);
    if (!option_check_range("the number of shares in --prior", (double)count, 1, MOST_REGIMES,
                            error))
        return FALSE;
    if (options->regimes && options->regimes != count)
        return fail(error, RULD_ERROR_INVALID, "--prior needs %zu shares, not %zu",
                    options->regimes, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (!option_check_range("each share in --prior", option_number(parts[i]), 0, 1e9, error))
            return FALSE;
        sum += option_number(parts[i]);
    }
    if (sum == 0)
        return fail(error, RULD_ERROR_INVALID, "--prior needs a share above 0");
    for (size_t i = 0; i < count; i++)
        given->shares[i] = (float)(option_number(parts[i]) / sum);
    options->regimes = count;
    options->prior = given->shares;
    return TRUE;
}

static gboolean take_paper_options(const struct arguments *given, struct training_options *options,
                                   GError **error)
{
    const gboolean weighted = given->weight != UNSET;
    if (!choose("--preset", given->preset, "default", "paper", &options->paper, error) ||
        !choose("--loss", given->loss, "constrained", "simple", &options->simple_loss, error) ||
        !choose("--stop-on", given->stop_on, "simple", "constrained", &options->stop_on_constraint,
                error) ||
        (weighted && !option_check_range("--constraint-weight", given->weight, 0, 1e30, error)))
        return FALSE;
    if (!options->paper && (given->loss || given->stop_on || weighted || given->experts != UNSET))
        return fail(error, RULD_ERROR_INVALID,
                    "--experts, --loss, --constraint-weight and --stop-on need --preset paper");
    if (options->simple_loss && (weighted || given->prior || options->stop_on_constraint))
        return fail(error, RULD_ERROR_INVALID,
                    "--loss simple has no constraint to give a weight or prior to, or to stop on");
    options->simple_loss |= given->weight == 0;
    options->constraint_weight = weighted ? given->weight : 0;
    return take_count("--experts", given->experts, MOST_REGIMES, &options->regimes, error);
}

static gboolean take_options(struct arguments *given, struct training_options *options,
                             GError **error)
{
    *options = (struct training_options){.seed = (guint64)given->seed,
                                         .threads = g_get_num_processors(),
                                         .progress = train_show_progress};
    return model_output_check(given->out, error) && take_cap(given->cap, &options->cap, error) &&
           take_count("--epochs", given->epochs, TRAINING_MOST_EPOCHS, &options->epochs, error) &&
           take_count("--members", given->members, MOST_MEMBERS, &options->members, error) &&
           take_count("--threads", given->threads, 1024, &options->threads, error) &&
           take_count("--regimes", given->regimes, MOST_REGIMES, &options->regimes, error) &&
           take_paper_options(given, options, error) && take_prior(given, options, error);
}

static json_t *provenance_of(char **paths)
{
    json_t *files = json_array();
    for (; *paths; paths++) {
        g_autofree char *name = g_filename_display_basename(*paths);
        json_array_append_new(files, json_string(name));
    }
    return json_pack("{so}", "files", files);
}

/* Specs make a model even before there is a reading. */
static GBytes *train_without_readings(const struct dataset_options *dataset,
                                      const struct training_options *options, GError **error)
{
    if (!options->specs.life_law && !options->specs.expectations && !options->previous)
        return fail_null(error, RULD_ERROR_INVALID, "usage: ruld train %s; see ruld train --help",
                         train_command.arguments);
    if (!dataset->table.settings || dataset->off || dataset->hold)
        return fail_null(error, RULD_ERROR_INVALID,
                         "without readings, --settings FILE must give the fleet's clock, sensors "
                         "and rules, as in {\"clock\": \"cycle\", \"sensors\": [\"speed\"]}");
    g_autoptr(schema_auto) schema = table_discover((char *[]){NULL}, &dataset->table, error);
    return schema ? model_train(schema, NULL, 0, options, error) : NULL;
}

static GBytes *train_on(char **paths, const struct dataset_options *reading,
                        const struct training_options *options, GError **error)
{
    if (!*paths)
        return train_without_readings(reading, options, error);
    g_autoptr(dataset_auto) dataset = dataset_load_training(paths, reading, error);
    if (!dataset || !table_check_ignored(paths, &reading->table, dataset->schema, error) ||
        !train_check_silences(dataset, error) || !train_check_sensors(dataset, error))
        return NULL;
    return model_train(dataset->schema, dataset->lives, dataset->count, options, error);
}

static gboolean run(int argc, char **argv, GError **error)
{
    g_auto(arguments_auto) given = {.seed = 1,
                                    .epochs = UNSET,
                                    .members = UNSET,
                                    .threads = UNSET,
                                    .regimes = UNSET,
                                    .experts = UNSET,
                                    .weight = UNSET};
    g_auto(dataset_options_auto) dataset_options = {0};
    g_auto(train_specs_auto) specs = {0};
    struct training_options options;
    if (!parse(&given, &dataset_options, &specs, &argc, &argv, error) ||
        !take_options(&given, &options, error) || !train_specs_load(&specs, &options, error))
        return FALSE;
    g_autoptr(json_t) provenance = provenance_of(argv + 1);
    options.provenance = provenance;
    g_autoptr(GBytes) bytes = train_on(argv + 1, &dataset_options, &options, error);
    g_autoptr(model_auto) model = bytes ? model_from_bytes(bytes, error) : NULL;
    if (!model || !model_output_write(given.out, bytes, error))
        return FALSE;
    train_show_model(model);
    train_specs_show(model);
    printf("Wrote %s\n", given.out);
    return TRUE;
}

const struct command train_command = {
    .name = "train",
    .arguments = "FILE... --out MODEL",
    .summary = "Train a model of remaining life on readings and failures",
    .example = "ruld train readings.csv --events events.csv --out pumps.safetensors\n"
               "ruld train train_FD002.txt --cap 130 --out turbofans.safetensors\n"
               "ruld train --life-law law.json --settings fleet.json --out first.safetensors",
    .run = run,
};
