#include "daemon/model/score.h"

/* How many lives advance together. The matrix products gain little from more. */
#define LANES 64

#define INTERVAL_TAIL 0.05

/* A life on its way through the model. */
struct lane {
    const struct life *life;
    size_t step;
    float *state;
    struct prediction *predictions; /* [life->steps] */
};

struct prediction *score_predict(const struct model *model, const struct life *lives, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += lives[i].steps;
    struct prediction *predictions = g_new0(struct prediction, total);
    const size_t sensors = model_schema(model)->rules.sensors;
    const size_t state_floats = model_state_floats(model);
    g_autofree float *states = g_new(float, LANES *state_floats);
    struct model_workspace *workspace = model_workspace_new(model);

    const struct life no_life = {0};
    struct lane lanes[LANES];
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = (struct lane){.life = &no_life, .state = states + i * state_floats};
    size_t lives_begun = 0, steps_begun = 0;
    for (size_t done = 0; done < total;) {
        struct model_step steps[LANES];
        size_t busy = 0;
        for (struct lane *lane = lanes; lane < lanes + LANES; lane++) {
            while (lane->step == lane->life->steps && lives_begun < count) {
                *lane =
                    (struct lane){&lives[lives_begun++], 0, lane->state, predictions + steps_begun};
                steps_begun += lane->life->steps;
                for (size_t i = 0; i < state_floats; i++)
                    lane->state[i] = 0;
            }
            if (lane->step == lane->life->steps)
                continue;
            steps[busy++] = (struct model_step){
                .values = lane->life->values + lane->step * sensors,
                .age = lane->life->age[lane->step],
                .elapsed = lane->life->elapsed[lane->step],
                .before = lane->state,
                .after = lane->state,
                .prediction = &lane->predictions[lane->step],
            };
            lane->step++;
        }
        model_advance(workspace, steps, busy);
        done += busy;
    }
    model_workspace_free(workspace);
    return predictions;
}

struct trial score_trial(const struct life *lives, size_t count, double cap, double units_per_step)
{
    int64_t longest = 0;
    for (size_t i = 0; i < count; i++)
        if (lives[i].failed && lives[i].steps > 0)
            longest = MAX(longest, lives[i].end - lives[i].elapsed[0]);
    return (struct trial){
        lives, count,
        metrics_rules_for(cap * units_per_step, (double)longest * units_per_step, units_per_step)};
}

void score_clear(struct score *score)
{
    g_clear_pointer(&score->squared_errors, g_free);
}

/* In steps. */
static struct forecast forecast_by_age(const struct baseline *baseline, double age, double cap)
{
    return (struct forecast){
        .rul = baseline_mean(baseline, age, cap),
        .lower = fmin(baseline_quantile(baseline, age, INTERVAL_TAIL), cap),
        .upper = baseline_quantile(baseline, age, 1 - INTERVAL_TAIL),
    };
}

/* Scores the baseline if there is one, and otherwise the predictions. */
static double score_life(struct metrics *metrics, const struct life *life,
                         const struct prediction *predictions, const struct baseline *baseline)
{
    if (life->steps == 0)
        return 0;
    const double unit = metrics->rules.step;
    g_autofree struct forecast *rows = g_new(struct forecast, life->steps);
    size_t count = 0;
    for (size_t step = 0; step < life->steps; step++) {
        const struct prediction *said = &predictions[step];
        if (isnan(said->rul))
            continue;
        const struct forecast steps =
            baseline
                ? forecast_by_age(baseline, baseline_age(life, step), metrics->rules.cap / unit)
                : (struct forecast){.rul = said->rul, .lower = said->lower, .upper = said->upper};
        rows[count++] = (struct forecast){
            .truth = (double)(life->end - life->elapsed[step]) * unit,
            .rul = steps.rul * unit,
            .lower = steps.lower * unit,
            .upper = steps.upper * unit,
        };
    }
    const size_t last = life->steps - 1;
    const double length = baseline_age(life, last) + (double)(life->end - life->elapsed[last]);
    return metrics_add_life(metrics,
                            &(struct forecast_life){rows, count, length * unit, life->failed});
}

static struct score score_lives(const struct trial *trial, const struct prediction *predictions,
                                const struct baseline *baseline)
{
    struct score score = {metrics_start(&trial->rules), g_new(double, trial->count)};
    for (size_t i = 0; i < trial->count; i++) {
        score.squared_errors[i] =
            score_life(&score.metrics, &trial->lives[i], predictions, baseline);
        predictions += trial->lives[i].steps;
    }
    return score;
}

struct score score_predictions(const struct trial *trial, const struct prediction *predictions)
{
    return score_lives(trial, predictions, NULL);
}

struct score score_baseline(const struct trial *trial, const struct prediction *predictions,
                            const struct baseline *baseline)
{
    return score_lives(trial, predictions, baseline);
}

enum contest_verdict score_contest(const struct trial *trial, const struct score *own,
                                   const struct score *rival)
{
    struct contest contest = {0};
    for (size_t i = 0; i < trial->count; i++)
        if (trial->lives[i].failed)
            contest_add(&contest, own->squared_errors[i], rival->squared_errors[i]);
    return contest_verdict(&contest);
}

static json_t *mean_to_json(struct tally tally)
{
    return json_measure(tally_mean(tally));
}

static json_t *errors_to_json(const struct error_tally *errors)
{
    return json_pack("{sI so so so}", "rows", (json_int_t)errors->squared.count, "rmse",
                     json_measure(error_tally_rmse(errors)), "mae", mean_to_json(errors->absolute),
                     "bias", mean_to_json(errors->bias));
}

static json_t *interval_to_json(const struct interval_tally *tally, double from, double to)
{
    return json_pack("{so so sI sI so so}", "from", json_measure(from), "to", json_measure(to),
                     "rows", (json_int_t)tally->coverage.count, "declined",
                     (json_int_t)tally->declined, "coverage", mean_to_json(tally->coverage),
                     "width", mean_to_json(tally->width));
}

static json_t *warnings_to_json(const struct warning_tally *warnings, double threshold)
{
    return json_pack("{so sI sI sI sI so so so}", "threshold", json_measure(threshold), "caught",
                     (json_int_t)warnings->caught, "missed", (json_int_t)warnings->missed,
                     "false_alarms", (json_int_t)warnings->false_alarms, "undecided",
                     (json_int_t)warnings->undecided, "mean_time", mean_to_json(warnings->time),
                     "shortest_time", json_measure(warnings->shortest), "life_lost",
                     mean_to_json(warnings->life_lost));
}

json_t *score_metrics_to_json(const struct metrics *metrics)
{
    const struct metrics_rules *rules = &metrics->rules;
    json_t *bands = json_array();
    for (size_t i = 0; i < rules->bands; i++)
        json_array_append_new(bands,
                              interval_to_json(&metrics->bands[i], i ? rules->band_top[i - 1] : 0,
                                               rules->band_top[i]));
    json_t *lambdas = json_array();
    for (size_t i = 0; i < METRICS_LAMBDAS; i++)
        json_array_append_new(
            lambdas, json_pack("{sf sf sI so so}", "lambda", metrics_lambda(i), "alpha",
                               METRICS_ALPHA, "lives", (json_int_t)metrics->within_alpha[i].count,
                               "within", mean_to_json(metrics->within_alpha[i]),
                               "relative_accuracy", mean_to_json(metrics->relative_accuracy[i])));
    json_t *object = json_object();
    json_object_set_new(object, "last", errors_to_json(&metrics->last));
    json_object_set_new(object, "all", errors_to_json(&metrics->all));
    json_object_set_new(object, "last_uncapped", errors_to_json(&metrics->last_uncapped));
    json_object_set_new(object, "all_uncapped", errors_to_json(&metrics->all_uncapped));
    json_object_set_new(object, "nasa_score", json_measure(metrics->nasa_score));
    json_object_set_new(object, "interval",
                        interval_to_json(&metrics->interval, 0, rules->band_top[rules->bands - 1]));
    json_object_set_new(object, "bands", bands);
    json_object_set_new(object, "prognostic_horizon",
                        json_pack("{sf sI so}", "alpha", METRICS_HORIZON_ALPHA, "lives",
                                  (json_int_t)metrics->horizon.count, "mean",
                                  mean_to_json(metrics->horizon)));
    json_object_set_new(object, "alpha_lambda", lambdas);
    json_object_set_new(object, "warnings", warnings_to_json(&metrics->warnings, rules->threshold));
    return object;
}
