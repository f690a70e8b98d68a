/* libFuzzer's entry to every parser that we wrote. $FUZZ_TARGET names the one to run. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/config.h"
#include "daemon/fleet/settings.h"
#include "daemon/formats/event_table.h"
#include "daemon/formats/events.h"
#include "daemon/formats/payload.h"
#include "daemon/formats/table.h"
#include "daemon/hme/spec.h"
#include "daemon/http/routes.h"
#include "daemon/model/model.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A fleet on each clock, with the sensors that the tests' inputs mostly name. */
static const char *const fleets[] = {
    "{\"clock\":\"cycle\",\"sensors\":[\"x\",\"y\",\"vibration\",\"temperature\",\"pressure\"]}",
    "{\"clock\":\"time\",\"step_seconds\":60,\"sensors\":[\"x\",\"vibration\",\"temperature\","
    "\"pressure\"],"
    "\"tags\":{\"Line1.pump-1.vibration\":{\"asset\":\"pump-1\",\"sensor\":\"vibration\"}}}",
};
static const char *const fleet_names[] = {"f", "pumps"};

static GHashTable *catalog;
static int scratch;
static char scratch_path[64];

static void read_payload(enum payload_format format, const GString *input)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fleet_names); i++) {
        const struct payload payload = {.format = format,
                                        .bytes = input->str,
                                        .size = input->len,
                                        .fleet =
                                            format == PAYLOAD_LINES && i ? NULL : fleet_names[i],
                                        .catalog = catalog,
                                        .lenient = i && format != PAYLOAD_TABLE};
        g_autoptr(intake_auto) intake = payload_read(&payload, NULL);
        for (guint j = 0; intake && j < intake->batches->len; j++) {
            const struct batch *batch = intake->batches->pdata[j];
            for (size_t row = 0; row < batch->count; row++)
                g_assert(schema_check_name(batch->rows[row].asset, "asset", NULL));
            for (size_t value = 0; value < batch->count * batch->schema->rules.sensors; value++)
                g_assert(!isinf(batch->values[value]));
        }
    }
}

static char *as_file(const GString *input)
{
    g_assert(ftruncate(scratch, 0) == 0 &&
             pwrite(scratch, input->str, input->len, 0) == (ssize_t)input->len);
    return scratch_path;
}

static void fuzz_table(const GString *input)
{
    read_payload(PAYLOAD_TABLE, input);
    char *paths[] = {as_file(input), NULL};
    const struct table_options options = {.zone = "Europe/Berlin",
                                          .date_order = input->len % 2 ? "day-first" : NULL,
                                          .events = paths};
    g_autoptr(schema_auto) schema = table_discover(paths, &options, NULL);
    g_autoptr(table_auto) table = schema ? table_open(paths[0], &options, schema, NULL) : NULL;
    while (table && table_next(table, NULL))
        ;
    json_decref(table ? table_report(table) : NULL);
    json_decref(event_table_read(
        &options, g_hash_table_lookup(catalog, fleet_names[input->len % 2]), 0, NULL));
}

static void fuzz_json(const GString *input)
{
    read_payload(PAYLOAD_JSON, input);
}

static void fuzz_lines(const GString *input)
{
    read_payload(PAYLOAD_LINES, input);
}

static void fuzz_settings(const GString *input)
{
    config_free(config_load(as_file(input), NULL));
    g_autoptr(GArray) tokens = tokens_load(scratch_path, NULL);
    struct route_parameters parameters = {0};
    g_autofree char *allowed = NULL;
    route_find("GET", input->str, &parameters, &allowed, NULL);
    route_parameters_clear(&parameters);
    g_autoptr(json_t) json = json_read(input->str, input->len, NULL);
    if (!json)
        return;
    settings_unref(settings_from_json(json, NULL));
    g_autoptr(GPtrArray) events =
        events_from_json(json, g_hash_table_lookup(catalog, fleet_names[input->len % 2]), NULL);
}

static void fuzz_spec(const GString *input)
{
    g_autoptr(json_t) json = json_read(input->str, input->len, NULL);
    g_autoptr(spec_auto) spec = json ? spec_from_json(json, NULL) : NULL;
}

/* Anyone can compute a checksum, so the loader must stand whatever comes with a right one. */
static void mend_checksum(GString *file)
{
    static const char key[] = "\"sha256\":\"";
    char *digits = memmem(file->str, file->len, key, strlen(key));
    if (!digits || (size_t)(digits - file->str) + strlen(key) + 64 > file->len)
        return;
    digits = memset(digits + strlen(key), '0', 64);
    g_autofree char *sum =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)file->str, file->len);
    memcpy(digits, sum, 64);
}

static void fuzz_model(const GString *input)
{
    GString *file = g_string_new_len(input->str, (gssize)input->len);
    mend_checksum(file);
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(file);
    g_autoptr(model_auto) model = model_from_bytes(bytes, NULL);
    if (!model)
        return;
    g_autofree float *values = g_new0(float, model_schema(model)->rules.sensors);
    g_autofree float *state = g_new0(float, model_state_floats(model) + 1);
    struct model_workspace *workspace = model_workspace_new(model);
    struct prediction prediction;
    model_advance(
        workspace,
        &(struct model_step){
            .values = values, .age = 1, .before = state, .after = state, .prediction = &prediction},
        1);
    model_failure_probability(model, &prediction, 10);
    json_decref(model_explain(
        workspace, state,
        &(struct life){
            .steps = 1, .values = values, .age = &(float){2}, .elapsed = &(int64_t){1}, .end = 1}));
    json_decref(model_describe(model));
    model_workspace_free(workspace);
}

static const struct {
    const char *name;
    void (*run)(const GString *input);
} targets[] = {{"table", fuzz_table},       {"json", fuzz_json}, {"lines", fuzz_lines},
               {"settings", fuzz_settings}, {"spec", fuzz_spec}, {"model", fuzz_model}};

static void (*target)(const GString *input);

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(g_getenv("FUZZ_TARGET"), targets[i].name) == 0)
            target = targets[i].run;
    g_assert(target);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    catalog = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(fleets); i++) {
        g_autoptr(json_t) json = json_read(fleets[i], strlen(fleets[i]), NULL);
        g_hash_table_insert(catalog, (char *)fleet_names[i], schema_from_json(json, NULL));
    }
    scratch = memfd_create("input", 0);
    g_snprintf(scratch_path, sizeof scratch_path, "/proc/self/fd/%d", scratch);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) input = g_string_new_len((const char *)data, (gssize)size);
    target(input);
    return 0;
}
