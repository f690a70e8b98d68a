/* What a fleet's readings look like and how they become steps. A fleet has one, and so has a model.
 *
 *   {"clock": "time", "step_seconds": 3600, "sensors": ["vibration", "speed"],
 *    "hold_seconds": 7200,                          (cycle clock: "hold_cycles", "max_jump_cycles")
 *    "off": {"sensor": "speed", "below": 10},
 *    "limits": {"vibration": [0, 50]}, "stuck_steps": {"vibration": 12},
 *    "units": {"vibration": "mm/s"},
 *    "tags": {"U1.P101.VT.PV": {"asset": "pump-1", "sensor": "vibration"}}}
 *
 * A schema never changes and is reference counted, so any thread may use it. */
#pragma once

#include "core/rul/steps.h"
#include "daemon/formats/json.h"

struct tag {
    const char *asset;
    size_t sensor;
};

struct schema {
    struct step_rules rules;
    char **sensors;   /* [rules.sensors], then NULL */
    GHashTable *tags; /* tag name to struct tag */
    json_t *json;     /* as stated, without defaults; share it only through json_deep_copy */
    GHashTable *sensor_index;
};

/* The keys above, NULL-terminated. schema_from_json passes over any other. */
extern const char *const schema_keys[];

struct schema *schema_from_json(const json_t *settings, GError **error);

/* The schema that serves `fleet` with a model trained under `model`: the fleet's sensors, and the
 * model's rules wherever the fleet states none. Fails with the difference if the clock differs or
 * the fleet lacks a sensor. */
struct schema *schema_for_model(const struct schema *fleet, const struct schema *model,
                                GError **error);

/* The same rules for some of the sensors, given as an array of names, and for the one that the off
 * rule reads. It has no tags. */
struct schema *schema_select(const struct schema *schema, const json_t *names, GError **error);

/* Whether readings laid out by `earlier` keep their meaning under `schema`: the same clock, and the
 * same sensors first. */
gboolean schema_extends(const struct schema *schema, const struct schema *earlier);

struct schema *schema_ref(const struct schema *schema);
void schema_unref(struct schema *schema);

typedef struct schema schema_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(schema_auto, schema_unref)

/* The sensor's index, or -1. ASCII letter case does not matter. */
ptrdiff_t schema_find_sensor(const struct schema *schema, const char *name);

/* The sensor's unit, or NULL. */
const char *schema_sensor_unit(const struct schema *schema, size_t sensor);

/* "cycle" or "time": the name of the clock's field. */
const char *schema_clock_field(const struct schema *schema);

/* "cycles" or "hours": what users see RUL and age in, and how much of it one step is. */
const char *schema_unit(const struct schema *schema);
double schema_units_per_step(const struct schema *schema);

/* Fails unless `name` can name a fleet, asset or sensor: UTF-8 without control characters, neither
 * empty nor too long. `what` is the word for it in the message. */
gboolean schema_check_name(const char *name, const char *what, GError **error);
