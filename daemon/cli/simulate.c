/* ruld simulate: writes a simulated fleet as the CSV files that the other commands read. */
#include "daemon/cli/command.h"
#include "daemon/cli/option_range.h"
#include "daemon/cli/simulation.h"
#include "daemon/limits.h"

/* The readings begin in 2015, and any dated in the future would be set aside. */
#define LONGEST_SPAN_SECONDS (10 * 365.25 * 86400)
#define MOST_READINGS 1e9

extern const struct command simulate_command;

static gboolean choose_drifting(struct simulation *simulation, const char *list, GError **error)
{
    const char *known[SIMULATOR_SENSORS + 1] = {0};
    g_auto(GStrv) names = g_strsplit(g_str_equal(list, "none") ? "" : list, ",", -1);
    for (size_t i = 0; i < SIMULATOR_SENSORS; i++) {
        known[i] = simulated_sensors[i].name;
        simulation->drifts[i] = g_strv_contains((const char *const *)names, known[i]);
    }
    for (char **name = names; *name; name++) {
        if (g_strv_contains(known, *name))
            continue;
        g_autofree char *choices = g_strjoinv(", ", (char **)known);
        return fail(error, RULD_ERROR_INVALID, "--drift: \"%s\" is not one of %s", *name, choices);
    }
    return TRUE;
}

static gboolean check_plan(const struct simulation_plan *plan, GError **error)
{
    const struct simulation *simulation = &plan->simulation;
    const double steps = simulation->mean_life * plan->lives;
    if (!option_check_range("--assets", plan->assets, 1, LIMIT_ASSETS, error) ||
        !option_check_range("--test-assets", plan->test_assets, 1, LIMIT_ASSETS, error) ||
        !option_check_range("--lives", plan->lives, 1, 100000, error) ||
        !option_check_range("--life", simulation->mean_life, SIMULATOR_SHORTEST_LIFE, 1e6, error) ||
        !option_check_range("--preventive", simulation->preventive, 0, 1, error))
        return FALSE;
    if (steps * plan->assets + simulation->mean_life * plan->test_assets > MOST_READINGS)
        return fail(error, RULD_ERROR_TOO_LARGE,
                    "that is over a billion readings; lower --assets, --lives or --life");
    if (steps * plan->step_seconds > LONGEST_SPAN_SECONDS)
        return fail(error, RULD_ERROR_TOO_LARGE,
                    "that spans over 10 years; lower --lives, --life or --step-seconds");
    return TRUE;
}

static gboolean run(int argc, char **argv, GError **error)
{
    struct simulation_plan plan = {
        .simulation = simulation_default(), .assets = 40, .test_assets = 20, .lives = 1};
    struct simulation *simulation = &plan.simulation;
    int conditions = (int)simulation->conditions;
    g_autofree char *drift = NULL;
    const GOptionEntry entries[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT64, &simulation->seed,
         "The same seed gives the same files (1)", "N"},
        {"assets", 0, 0, G_OPTION_ARG_INT, &plan.assets, "Training assets (40)", "N"},
        {"test-assets", 0, 0, G_OPTION_ARG_INT, &plan.test_assets, "Test assets (20)", "N"},
        {"lives", 0, 0, G_OPTION_ARG_INT, &plan.lives, "Lives of each training asset (1)", "N"},
        {"life", 0, 0, G_OPTION_ARG_DOUBLE, &simulation->mean_life, "Mean life (150)", "STEPS"},
        {"preventive", 0, 0, G_OPTION_ARG_DOUBLE, &simulation->preventive,
         "Share of training lives replaced before they fail (0.2)", "SHARE"},
        {"conditions", 0, 0, G_OPTION_ARG_INT, &conditions, "Operating conditions, 1 to 6 (3)",
         "N"},
        {"drift", 0, 0, G_OPTION_ARG_STRING, &drift,
         "Sensors that show wear, or none (vibration,bearing_temperature,discharge_pressure)",
         "NAME,..."},
        {"step-seconds", 0, 0, G_OPTION_ARG_DOUBLE, &plan.step_seconds,
         "Use a time clock with this step, in place of cycles", "SECONDS"},
        {"labels", 0, 0, G_OPTION_ARG_NONE, &plan.labels,
         "Add the columns RUL and condition, with each row's truth", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = command_options(&simulate_command, entries);
    if (!command_parse(&simulate_command, options, &argc, &argv, 1, 1, error) ||
        !option_check_range("--conditions", conditions, 1, SIMULATOR_MOST_CONDITIONS, error) ||
        !option_check_range("--step-seconds", plan.step_seconds, 0, LONGEST_SPAN_SECONDS, error) ||
        !check_plan(&plan, error))
        return FALSE;
    simulation->conditions = (size_t)conditions;
    if ((drift && !choose_drifting(simulation, drift, error)) ||
        !simulation_write(&plan, argv[1], error))
        return FALSE;
    simulation_describe_files(stdout);
    return TRUE;
}

const struct command simulate_command = {
    .name = "simulate",
    .arguments = "DIRECTORY",
    .summary = "Write a simulated fleet of pumps as CSV files, to try the other commands on",
    .example = "ruld simulate sim\n"
               "ruld train sim/train.csv --events sim/events.csv --out pumps.model\n"
               "ruld evaluate pumps.model sim/test.csv --truth sim/truth.csv",
    .run = run,
};
