#include "daemon/model/survey.h"

#include <stdlib.h>
#include <zlib.h>

#define FINGERPRINT_STEPS 8
/* A sensor is stuck when flat for several times as long as it ever was in training. */
#define STUCK_FACTOR 3
#define STUCK_MARGIN 5

struct sensor_survey {
    struct moments values[MOST_REGIMES];
    float last_in[MOST_REGIMES];
    size_t repeats_in[MOST_REGIMES]; /* of the value that it last had in that regime */
    float last;
    size_t flat, longest_flat;
};

static void survey_value(struct sensor_survey *survey, size_t regime, float value)
{
    moments_add(&survey->values[regime], value);
    survey->repeats_in[regime] += value == survey->last_in[regime];
    survey->flat = value == survey->last ? survey->flat + 1 : 1;
    survey->longest_flat = MAX(survey->longest_flat, survey->flat);
    survey->last = survey->last_in[regime] = value;
}

/* A sensor that mostly repeats itself in some regime is flat whenever an asset stays there. */
static json_int_t stuck_steps(const struct sensor_survey *survey,
                              const struct sensor_summary *summary)
{
    for (size_t r = 0; r < MOST_REGIMES; r++)
        if ((double)survey->repeats_in[r] > survey->values[r].count / 2)
            return 0;
    const size_t steps = STUCK_FACTOR * survey->longest_flat + STUCK_MARGIN;
    return summary->few_valued || steps > INT32_MAX ? 0 : (json_int_t)steps;
}

/* With all the digits of a float: on a large offset, regimes may differ only in the last. */
static json_t *mean_to_json(double mean)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return json_real(g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.9g", mean), NULL));
}

static json_t *describe_regime(const struct sensor_survey *surveys, const struct schema *schema,
                               size_t regime, double share)
{
    json_t *sensors = json_object();
    for (size_t i = 0; i < schema->rules.sensors; i++) {
        const struct moments *values = &surveys[i].values[regime];
        if (values->count > 0)
            json_object_set_new(sensors, schema->sensors[i],
                                json_pack("{so so}", "mean", mean_to_json(values->mean),
                                          "deviation", json_measure(moments_deviation(values))));
    }
    return json_pack("{so so}", "share", json_measure(share), "sensors", sensors);
}

void survey_describe(const struct course *course, const struct schema *schema, json_t *document)
{
    const struct predictor *predictor = &course->predictor;
    const struct sensor_summary *summaries = course->sample.summaries;
    const size_t sensors = predictor->regimes.sensors;
    g_autofree struct sensor_survey *surveys = g_new0(struct sensor_survey, sensors);
    g_autofree float *scratch = g_new(float, predictor_scratch_floats(predictor));
    double steps[MOST_REGIMES] = {0}, total = 0;
    for (const struct life *life = course->lives; life < course->lives + course->life_count; life++)
        for (size_t step = 0; step < life->steps; step++) {
            const float *values = life->values + step * sensors;
            float posterior[MOST_REGIMES];
            const size_t regime = predictor_gate(predictor, values, scratch, posterior);
            steps[regime]++;
            total++;
            for (size_t i = 0; i < sensors; i++)
                if (sample_admits(&summaries[i], values[i]))
                    survey_value(&surveys[i], regime, values[i]);
        }

    json_t *regimes = json_array(), *stuck = json_object();
    for (size_t r = 0; r < predictor_regimes(predictor); r++)
        json_array_append_new(regimes, describe_regime(surveys, schema, r, steps[r] / total));
    for (size_t i = 0; i < schema->rules.sensors; i++)
        json_object_set_new(stuck, schema->sensors[i],
                            json_integer(stuck_steps(&surveys[i], &summaries[i])));
    json_t *settings = json_deep_copy(schema->json);
    json_object_update(stuck, json_object_get(settings, "stuck_steps"));
    json_object_set_new(settings, "stuck_steps", stuck);
    json_object_set_new(document, "regimes", regimes);
    json_object_set_new(document, "schema", settings);
}

static guint32 fingerprint_of(const struct life *life, size_t sensors)
{
    uLong sum = 0;
    for (size_t i = 0; i < MIN(life->steps, FINGERPRINT_STEPS) * sensors; i++) {
        const float value = isnan(life->values[i]) ? INFINITY : life->values[i];
        sum = crc32(sum, (const Bytef *)&value, sizeof value);
    }
    return (guint32)sum;
}

static int ascending(const void *a, const void *b)
{
    const guint32 left = *(const guint32 *)a, right = *(const guint32 *)b;
    return (left > right) - (left < right);
}

json_t *survey_fingerprints(const struct life *lives, size_t count, size_t sensors)
{
    g_autofree guint32 *fingerprints = g_new(guint32, count);
    for (size_t i = 0; i < count; i++)
        fingerprints[i] = fingerprint_of(&lives[i], sensors);
    qsort(fingerprints, count, sizeof *fingerprints, ascending);
    g_autofree char *text = g_base64_encode((guchar *)fingerprints, count * sizeof *fingerprints);
    return json_string(text);
}

gboolean survey_has_life(const guint32 *fingerprints, size_t count, const struct life *life,
                         size_t sensors)
{
    const guint32 own = fingerprint_of(life, sensors);
    return count && bsearch(&own, fingerprints, count, sizeof own, ascending);
}
