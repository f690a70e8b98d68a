#include "daemon/cli/train_report.h"

#include <float.h>
#include <stdio.h>
#include <unistd.h>

#define PLAIN_LINES 10
#define SENSORS_SHOWN 3
#define LEAST_DIGITS 5

gboolean train_show_progress(const struct training_progress *progress, G_GNUC_UNUSED void *unused)
{
    const gboolean terminal = isatty(STDERR_FILENO), last = progress->epoch == progress->epochs;
    if (!terminal && !last && (progress->epoch - 1) % (progress->epochs / PLAIN_LINES + 1))
        return TRUE;
    fprintf(stderr, "%sepoch %zu/%zu  training loss %.4f", terminal ? "\r\033[K" : "",
            progress->epoch, progress->epochs, progress->training_loss);
    if (!isnan(progress->validation_loss))
        fprintf(stderr, "  validation loss %.4f", progress->validation_loss);
    fprintf(stderr, "  %.0f s left%s", progress->seconds_left, terminal && !last ? "" : "\n");
    return TRUE;
}

/* The share of a sensor's variance that lies between regimes. */
static float separation(const struct model *model, size_t sensor)
{
    struct moments means = {0};
    double within = 0;
    for (size_t r = 0; r < model_regimes(model); r++) {
        const struct sensor_statistics values = model_sensor_statistics(model, r, sensor);
        if (isnan(values.mean))
            continue;
        moments_add(&means, values.mean);
        within += values.deviation * values.deviation;
    }
    return means.squares > 0 ? (float)(means.squares / (means.squares + within)) : 0;
}

/* Enough to show two digits of the gap between any two regimes that differ in this sensor. */
static int digits_for(const struct model *model, size_t sensor)
{
    double digits = LEAST_DIGITS;
    for (size_t r = 0; r < model_regimes(model); r++)
        for (size_t other = 0; other < r; other++) {
            const struct sensor_statistics own = model_sensor_statistics(model, r, sensor);
            const double gap = fabs(own.mean - model_sensor_statistics(model, other, sensor).mean);
            if (gap > own.deviation)
                digits = fmax(digits, ceil(log10(fabs(own.mean) / gap)) + 2);
        }
    return (int)fmin(digits, FLT_DECIMAL_DIG);
}

static void show_regimes(const struct model *model)
{
    const struct schema *schema = model_schema(model);
    const size_t count = MIN(SENSORS_SHOWN, schema->rules.sensors);
    g_autofree float *separations = g_new(float, schema->rules.sensors);
    for (size_t i = 0; i < schema->rules.sensors; i++)
        separations[i] = separation(model, i);
    size_t shown[SENSORS_SHOWN];
    for (size_t i = 0; i < count; i++) {
        shown[i] = vector_largest(separations, schema->rules.sensors);
        separations[shown[i]] = -1;
    }
    for (size_t r = 0; r < model_regimes(model); r++) {
        printf("  regime %zu: %.0f%% of steps", r, 100 * model_regime_share(model, r));
        for (size_t i = 0; i < count; i++) {
            const double mean = model_sensor_statistics(model, r, shown[i]).mean;
            const char *unit = schema_sensor_unit(schema, shown[i]);
            if (!isnan(mean))
                printf(", %s %.*g%s%s", schema->sensors[shown[i]], digits_for(model, shown[i]),
                       mean, unit ? " " : "", unit ? unit : "");
        }
        putchar('\n');
    }
}

static double figure(const json_t *description, const char *part, const char *key)
{
    const json_t *value = json_object_get(json_object_get(description, part), key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

void train_show_model(const struct model *model)
{
    g_autoptr(json_t) about = model_describe(model);
    const struct schema *schema = model_schema(model);
    const char *unit = schema_unit(schema);
    printf("Lives: %.0f, of which %.0f failed; %.0f steps of %zu sensors\n",
           figure(about, "provenance", "lives"), figure(about, "provenance", "failures"),
           figure(about, "provenance", "steps"), schema->rules.sensors);
    g_autofree char *sensors = g_strjoinv(", ", schema->sensors);
    printf("Sensors: %s\n", sensors);
    const json_t *chosen = json_object_get(json_object_get(about, "provenance"), "cap_chosen");
    if (isinf(model_cap(model)))
        printf("Cap: none\n");
    else
        printf("Cap: %.6g %s%s\n", json_number_value(json_object_get(about, "cap")), unit,
               json_is_true(chosen) ? ", chosen from the data (--cap sets it)" : "");
    printf("Regimes: %zu\n", model_regimes(model));
    if (model_regimes(model) > 1)
        show_regimes(model);
    if (figure(about, "scores", "failures") > 0) {
        const double rmse = figure(about, "scores", "rmse"),
                     by_age = figure(about, "scores", "baseline_rmse");
        printf("On %.0f held-out failures: RMSE %.4g %s, against %.4g by age alone",
               figure(about, "scores", "failures"), rmse, unit, by_age);
        if (!isnan(figure(about, "scores", "coverage")))
            printf("; the 90%% interval is %.4g wide and holds %.0f%%",
                   figure(about, "scores", "width"), 100 * figure(about, "scores", "coverage"));
        putchar('\n');
        if (rmse >= by_age)
            printf("The model does NOT beat going by age alone: these sensors may not show wear, "
                   "or it needs more failures or epochs.\n");
    }
    const char *note = json_string_value(json_object_get(about, "note"));
    if (note)
        printf("Note: %s\n", note);
}
