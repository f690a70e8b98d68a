/* Watching for a condition, apart from acting on it. A track counts for how many steps in a row
 * each condition has held, so the counts follow from the stored readings like a prediction does;
 * alarms.c acts on them. */
#pragma once

#include "daemon/model/model.h"

enum alarm_level {
    LEVEL_NONE,
    LEVEL_WARNING,
    LEVEL_CRITICAL,
    LEVEL_COUNT,
};

extern const char *const alarm_level_names[LEVEL_COUNT];

/* A fleet's "alarms" setting. */
struct watch_rules {
    bool enabled;
    double horizon;                 /* NaN to watch RUL's lower bound, not a probability */
    double thresholds[LEVEL_COUNT]; /* NaN until watch_rules_resolve */
    double hysteresis;
    uint8_t persistence;
};

/* `stated` may be NULL. Spans come out in steps. */
gboolean watch_rules_from_json(const json_t *stated, const struct schema *schema,
                               struct watch_rules *rules, GError **error);

/* Fills in the thresholds that were not stated, from the scale of the model's lives. */
void watch_rules_resolve(struct watch_rules *rules, const struct model *model);

/* The rules in force, as a new object in users' units. */
json_t *watch_rules_to_json(const struct watch_rules *rules, const struct schema *schema);

/* Steps in a row, up to 255. All zeros is a life with no step yet. */
struct streaks {
    uint8_t beyond[LEVEL_COUNT]; /* past that level's threshold */
    uint8_t clear[LEVEL_COUNT];  /* back from it by the hysteresis */
    uint8_t faulty, sound;       /* with and without sensor faults */
};

/* Counts one running step. `prediction` is NULL without a model. */
void streaks_count(struct streaks *streaks, const struct watch_rules *rules,
                   const struct model *model, const struct prediction *prediction, bool faults);

/* The level that an alarm should have, given the one that it has. */
enum alarm_level streaks_level(const struct streaks *streaks, const struct watch_rules *rules,
                               enum alarm_level present);
