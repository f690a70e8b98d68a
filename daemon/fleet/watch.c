#include "daemon/fleet/watch.h"

#include "core/rul/baseline.h"
#include "daemon/error.h"

/* Default thresholds on the lower bound, as shares of the model's cap. */
#define WARNING_SHARE 0.3
#define CRITICAL_SHARE 0.1

/* A model that can tell little gives all assets a low bound. It must not raise an alarm on each. */
#define WARNING_OF_HEALTHY 0.5

/* A life law alone has no cap. This share of the life that it gives an asset stands in for one. */
#define CAP_OF_LAW_LIFE 0.5

#define WARNING_PROBABILITY 0.1
#define CRITICAL_PROBABILITY 0.5
#define PERSISTENCE 3
#define HYSTERESIS 1.0

const char *const alarm_level_names[LEVEL_COUNT] = {"none", "warning", "critical"};

static gboolean read_rules(const json_t *stated, struct watch_rules *rules, GError **error)
{
    static const char *const keys[] = {"enabled",     "horizon",    "warning", "critical",
                                       "persistence", "hysteresis", NULL};
    double persistence = rules->persistence;
    if (!json_check_keys(stated, keys, "it", error) ||
        !json_read_number(stated, "horizon", 1e-6, 1e12, &rules->horizon, error) ||
        !json_read_number(stated, "persistence", 1, UINT8_MAX, &persistence, error) ||
        !json_read_number(stated, "hysteresis", 0, 100, &rules->hysteresis, error))
        return FALSE;
    rules->persistence = (uint8_t)persistence;
    const gboolean by_probability = !isnan(rules->horizon);
    for (int level = LEVEL_WARNING; level < LEVEL_COUNT; level++)
        if (!json_read_number(stated, alarm_level_names[level], 0, by_probability ? 1 : 1e12,
                              &rules->thresholds[level], error))
            return FALSE;
    const double margin = rules->thresholds[LEVEL_WARNING] - rules->thresholds[LEVEL_CRITICAL];
    if (by_probability ? margin > 0 : margin < 0)
        return fail(error, RULD_ERROR_INVALID, "\"warning\" must be reached before \"critical\"");
    const json_t *enabled = json_stated(stated, "enabled");
    rules->enabled = !json_is_false(enabled);
    return !enabled || json_is_boolean(enabled) ||
           fail(error, RULD_ERROR_INVALID, "\"enabled\" must be true or false");
}

gboolean watch_rules_from_json(const json_t *stated, const struct schema *schema,
                               struct watch_rules *rules, GError **error)
{
    *rules = (struct watch_rules){.enabled = true,
                                  .horizon = NAN,
                                  .thresholds = {NAN, NAN, NAN},
                                  .hysteresis = HYSTERESIS,
                                  .persistence = PERSISTENCE};
    if (stated && !read_rules(stated, rules, error)) {
        g_prefix_error(error, "\"alarms\": ");
        return FALSE;
    }
    const double units = schema_units_per_step(schema);
    for (int level = LEVEL_WARNING; isnan(rules->horizon) && level < LEVEL_COUNT; level++)
        rules->thresholds[level] /= units;
    rules->horizon /= units;
    return TRUE;
}

/* For a model without a cap, a typical life stands in. */
static double default_warning(const struct model *model)
{
    if (!model)
        return NAN;
    const struct baseline *baseline = model_baseline(model);
    const double scale = fmin(isfinite(model_cap(model)) ? model_cap(model) : NAN,
                              baseline ? baseline_quantile(baseline, 0, 0.5) : NAN);
    return fmin(WARNING_SHARE * scale, WARNING_OF_HEALTHY * model_healthy_lower(model));
}

void watch_rules_resolve(struct watch_rules *rules, const struct model *model)
{
    double *warning = &rules->thresholds[LEVEL_WARNING];
    double *critical = &rules->thresholds[LEVEL_CRITICAL];
    if (!isnan(rules->horizon)) {
        *warning = isnan(*warning) ? fmin(WARNING_PROBABILITY, *critical) : *warning;
        *critical = isnan(*critical) ? fmax(CRITICAL_PROBABILITY, *warning) : *critical;
        return;
    }
    if (isnan(*warning))
        *warning = fmax(default_warning(model), *critical);
    if (isnan(*critical))
        *critical = *warning * CRITICAL_SHARE / WARNING_SHARE;
}

json_t *watch_rules_to_json(const struct watch_rules *rules, const struct schema *schema)
{
    const double units = schema_units_per_step(schema);
    const double scale = isnan(rules->horizon) ? units : 1;
    return json_pack("{s:b, s:o, s:o, s:o, s:i, s:f}", "enabled", rules->enabled, "horizon",
                     json_measure(rules->horizon * units), "warning",
                     json_measure(rules->thresholds[LEVEL_WARNING] * scale), "critical",
                     json_measure(rules->thresholds[LEVEL_CRITICAL] * scale), "persistence",
                     rules->persistence, "hysteresis", rules->hysteresis);
}

static double threshold_for(const struct watch_rules *rules, enum alarm_level level,
                            const struct prediction *prediction)
{
    if (!isnan(rules->thresholds[level]) || !(prediction->law_life > 0))
        return rules->thresholds[level];
    return (level == LEVEL_WARNING ? WARNING_SHARE : CRITICAL_SHARE) * CAP_OF_LAW_LIFE *
           prediction->law_life;
}

static void count(uint8_t *streak, bool holds)
{
    *streak = holds ? MIN(*streak + 1, UINT8_MAX) : 0;
}

void streaks_count(struct streaks *streaks, const struct watch_rules *rules,
                   const struct model *model, const struct prediction *prediction, bool faults)
{
    count(&streaks->faulty, faults);
    count(&streaks->sound, !faults);
    if (!prediction || prediction->warming_up)
        return;
    const bool by_probability = !isnan(rules->horizon);
    double measure = isnan(prediction->lower) ? prediction->rul : prediction->lower;
    if (by_probability)
        measure = model_failure_probability(model, prediction, rules->horizon);
    if (isnan(measure))
        return;
    const double margin = 1 + rules->hysteresis;
    for (int level = LEVEL_WARNING; level < LEVEL_COUNT; level++) {
        const double threshold = threshold_for(rules, level, prediction);
        const bool clear =
            by_probability ? measure * margin < threshold : measure > threshold * margin;
        count(&streaks->beyond[level],
              by_probability ? measure >= threshold : measure <= threshold);
        /* A prediction that stands on doubtful readings is no evidence of recovery. */
        count(&streaks->clear[level], clear && !faults && !prediction->out_of_range);
    }
}

enum alarm_level streaks_level(const struct streaks *streaks, const struct watch_rules *rules,
                               enum alarm_level present)
{
    for (enum alarm_level level = LEVEL_CRITICAL; level > LEVEL_NONE; level--)
        if (streaks->beyond[level] >= rules->persistence ||
            (present >= level && streaks->clear[level] < rules->persistence))
            return level;
    return LEVEL_NONE;
}
