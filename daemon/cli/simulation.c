#include "daemon/cli/simulation.h"

#include <errno.h>

#include "daemon/error.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/events.h"
#include "daemon/formats/number.h"

#define START_US (INT64_C(1420070400) * MICROSECONDS_PER_SECOND) /* 2015-01-01T00:00:00Z */

enum output {
    OUTPUT_TRAIN,
    OUTPUT_EVENTS,
    OUTPUT_TEST,
    OUTPUT_TEST_EVENTS,
    OUTPUT_TRUTH,
    OUTPUT_SETTINGS,
    OUTPUT_README,
    OUTPUTS,
};

static const struct {
    const char *name, *content;
} outputs[OUTPUTS] = {
    {"train.csv", "readings of the training assets"},
    {"events.csv", "their failures and replacements"},
    {"test.csv", "readings of other assets, cut short before they fail"},
    {"test_events.csv", "when those were installed, which only a time clock needs"},
    {"truth.csv", "each test asset's RUL after its last reading"},
    {"settings.json", "the fleet's clock, sensors and units"},
    {"README.txt", "this list"},
};

struct writer {
    const struct simulation_plan *plan;
    const struct schema *schema;
    FILE *files[OUTPUTS];
};

static struct schema *make_schema(double step_seconds, GError **error)
{
    json_t *sensors = json_array();
    json_t *units = json_object();
    for (size_t i = 0; i < SIMULATOR_SENSORS; i++) {
        const struct simulated_sensor *sensor = &simulated_sensors[i];
        json_array_append_new(sensors, json_string(sensor->name));
        json_object_set_new(units, sensor->name, json_string(sensor->unit));
    }
    g_autoptr(json_t) settings = json_pack(
        "{ss so* so so}", "clock", step_seconds ? "time" : "cycle", "step_seconds",
        step_seconds ? json_real(step_seconds) : NULL, "sensors", sensors, "units", units);
    return schema_from_json(settings, error);
}

static char *asset_name(size_t number)
{
    return g_strdup_printf("sim-pump-%03zu", number);
}

/* The clock value of an asset's nth step, from 1. */
static void format_clock(const struct writer *writer, int64_t nth, char text[CLOCK_TEXT_SIZE])
{
    const struct step_rules *rules = &writer->schema->rules;
    const int64_t start = rules->clock == CLOCK_TIME ? step_start(rules, START_US) : 0;
    clock_to_text(rules->clock, start + nth * rules->step, text);
}

static double in_units(const struct writer *writer, int64_t steps)
{
    return (double)steps * schema_units_per_step(writer->schema);
}

static void write_reading(const struct writer *writer, enum output to, const char *asset,
                          int64_t nth, const struct simulated_step *step)
{
    char clock[CLOCK_TEXT_SIZE];
    format_clock(writer, nth, clock);
    FILE *file = writer->files[to];
    fprintf(file, "%s,%s", asset, clock);
    for (size_t i = 0; i < SIMULATOR_SENSORS; i++) {
        char number[NUMBER_TEXT_SIZE];
        const size_t length = number_to_text(roundf(step->values[i] * 1000) / 1000, number);
        putc(',', file);
        fwrite(number, 1, length, file);
    }
    if (writer->plan->labels)
        fprintf(file, ",%.10g,%zu", in_units(writer, step->rul), step->condition);
    putc('\n', file);
}

static void write_event(const struct writer *writer, enum output to, const char *asset, int64_t nth,
                        enum event_kind kind)
{
    char clock[CLOCK_TEXT_SIZE];
    format_clock(writer, nth, clock);
    fprintf(writer->files[to], "%s,%s,%s\n", asset, clock, event_kind_name(kind));
}

/* A timestamp tells no age, as a cycle counter does. */
static void write_installation(const struct writer *writer, enum output to, const char *asset)
{
    if (writer->schema->rules.clock == CLOCK_TIME)
        write_event(writer, to, asset, 0, EVENT_REPLACEMENT);
}

static void write_training_asset(const struct writer *writer, size_t number)
{
    g_autofree char *name = asset_name(number);
    struct simulated_asset asset = simulator_asset(&writer->plan->simulation, number);
    write_installation(writer, OUTPUT_EVENTS, name);
    for (int64_t nth = 1, lives = 0; lives < writer->plan->lives; nth++) {
        const struct simulated_step step = simulator_step(&writer->plan->simulation, &asset);
        write_reading(writer, OUTPUT_TRAIN, name, nth, &step);
        if (step.ends)
            write_event(writer, OUTPUT_EVENTS, name, nth, step.ending);
        lives += step.ends;
    }
}

/* The test assets are cut at points spread evenly from 25% to 97% of their lives. */
static void write_test_asset(const struct writer *writer, size_t index)
{
    struct simulation unattended = writer->plan->simulation;
    unattended.preventive = 0;
    const size_t number = (size_t)writer->plan->assets + 1 + index;
    g_autofree char *name = asset_name(number);
    struct simulated_asset asset = simulator_asset(&unattended, number);
    const double share = 0.25 + 0.72 * ((double)index + 0.5) / writer->plan->test_assets;
    const int64_t seen = (int64_t)(share * (double)asset.failure_age);
    write_installation(writer, OUTPUT_TEST_EVENTS, name);
    for (int64_t nth = 1; nth <= seen; nth++) {
        const struct simulated_step step = simulator_step(&unattended, &asset);
        write_reading(writer, OUTPUT_TEST, name, nth, &step);
    }
    fprintf(writer->files[OUTPUT_TRUTH], "%s,%.10g\n", name,
            in_units(writer, asset.failure_age - seen));
}

void simulation_describe_files(FILE *to)
{
    fputs("A simulated fleet of pumps, made by ruld simulate. None of it was measured.\n\n", to);
    for (size_t i = 0; i < OUTPUTS; i++)
        fprintf(to, "  %-16s %s\n", outputs[i].name, outputs[i].content);
}

static void write_fleet(const struct writer *writer)
{
    simulation_describe_files(writer->files[OUTPUT_README]);
    g_autoptr(GString) settings = json_write(writer->schema->json);
    fprintf(writer->files[OUTPUT_SETTINGS], "%s\n", settings->str);

    g_autofree char *sensors = g_strjoinv(",", writer->schema->sensors);
    g_autofree char *header =
        g_strdup_printf("asset,%s,%s%s\n", schema_clock_field(writer->schema), sensors,
                        writer->plan->labels ? ",RUL,condition" : "");
    fputs(header, writer->files[OUTPUT_TRAIN]);
    fputs(header, writer->files[OUTPUT_TEST]);
    fprintf(writer->files[OUTPUT_EVENTS], "asset,%s,kind\n", schema_clock_field(writer->schema));
    fprintf(writer->files[OUTPUT_TEST_EVENTS], "asset,%s,kind\n",
            schema_clock_field(writer->schema));
    fputs("asset,rul\n", writer->files[OUTPUT_TRUTH]);

    for (size_t number = 1; number <= (size_t)writer->plan->assets; number++)
        write_training_asset(writer, number);
    for (size_t index = 0; index < (size_t)writer->plan->test_assets; index++)
        write_test_asset(writer, index);
}

/* Names as plain as train.csv may well be someone's own data, so none is overwritten. */
static gboolean open_files(struct writer *writer, const char *directory, GError **error)
{
    if (g_mkdir_with_parents(directory, 0777) != 0)
        return fail(error, RULD_ERROR_FAILED, "cannot make %s: %s", directory, g_strerror(errno));
    g_autoptr(GDir) listing = g_dir_open(directory, 0, error);
    if (!listing)
        return FALSE;
    if (g_dir_read_name(listing))
        return fail(error, RULD_ERROR_CONFLICT, "%s is not empty; name a new directory", directory);
    for (size_t i = 0; i < OUTPUTS; i++) {
        g_autofree char *path = g_build_filename(directory, outputs[i].name, NULL);
        writer->files[i] = fopen(path, "wx");
        if (!writer->files[i])
            return fail(error, RULD_ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
    }
    return TRUE;
}

gboolean simulation_write(const struct simulation_plan *plan, const char *directory, GError **error)
{
    g_autoptr(schema_auto) schema = make_schema(plan->step_seconds, error);
    if (!schema)
        return FALSE;
    struct writer writer = {.plan = plan, .schema = schema};
    gboolean written = open_files(&writer, directory, error);
    if (written)
        write_fleet(&writer);
    for (size_t i = 0; i < OUTPUTS && writer.files[i]; i++) {
        const gboolean lost = ferror(writer.files[i]);
        if ((fclose(writer.files[i]) != 0 || lost) && written)
            written = fail(error, RULD_ERROR_FAILED, "cannot write %s in %s: %s", outputs[i].name,
                           directory, g_strerror(errno));
    }
    return written;
}
