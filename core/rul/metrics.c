#include "core/rul/metrics.h"

#include <math.h>

#define NASA_EARLY_STEPS 13
#define NASA_LATE_STEPS 10
#define CONTEST_LEAST_LIVES 5

/* The least of 1, 2, 2.5 and 5 times a power of ten that is `least` or more. */
static double round_up(double least)
{
    static const double factors[] = {1, 2, 2.5, 5};
    const double power = pow(10, floor(log10(least)));
    for (size_t i = 0; i < sizeof factors / sizeof *factors; i++)
        if (factors[i] * power >= least)
            return factors[i] * power;
    return 10 * power;
}

struct metrics_rules metrics_rules_for(double cap, double longest, double step)
{
    const double top = fmax(isfinite(cap) ? cap : longest, step);
    const double width = round_up(top / METRICS_MOST_BANDS);
    /* A remainder of less than half a band joins the last one. */
    struct metrics_rules rules = {
        .cap = cap, .step = step, .threshold = width, .bands = (size_t)lround(top / width)};
    for (size_t i = 0; i < rules.bands; i++)
        rules.band_top[i] = i + 1 < rules.bands ? width * (double)(i + 1) : top;
    return rules;
}

static void tally_add(struct tally *tally, double value)
{
    tally->count++;
    tally->sum += value;
}

double tally_mean(struct tally tally)
{
    return tally.count ? tally.sum / (double)tally.count : NAN;
}

static void add_error(struct error_tally *errors, double error)
{
    tally_add(&errors->squared, error * error);
    tally_add(&errors->absolute, fabs(error));
    tally_add(&errors->bias, error);
}

double error_tally_rmse(const struct error_tally *errors)
{
    return sqrt(tally_mean(errors->squared));
}

struct metrics metrics_start(const struct metrics_rules *rules)
{
    return (struct metrics){.rules = *rules, .nasa_score = NAN, .warnings.shortest = NAN};
}

static void add_interval(struct interval_tally *tally, const struct forecast *row, double cap)
{
    const double upper = row->upper < cap ? row->upper : cap;
    if (isnan(row->lower) || isinf(upper)) {
        tally->declined++;
        return;
    }
    tally_add(&tally->coverage, row->lower <= row->truth && row->truth <= upper);
    tally_add(&tally->width, fmax(upper - row->lower, 0));
}

static double capped_error(const struct forecast *row, double cap)
{
    return row->rul - fmin(row->truth, cap);
}

static double add_rows(struct metrics *metrics, const struct forecast_life *life)
{
    const struct metrics_rules *rules = &metrics->rules;
    double squares = 0;
    for (const struct forecast *row = life->rows; row < life->rows + life->count; row++) {
        const double error = capped_error(row, rules->cap);
        squares += error * error;
        add_error(&metrics->all, error);
        add_error(&metrics->all_uncapped, row->rul - row->truth);
        if (row->truth >= rules->cap)
            continue;
        size_t band = 0;
        while (band + 1 < rules->bands && row->truth > rules->band_top[band])
            band++;
        add_interval(&metrics->interval, row, rules->cap);
        add_interval(&metrics->bands[band], row, rules->cap);
    }
    return squares;
}

static void add_last_row(struct metrics *metrics, const struct forecast *row)
{
    const double error = capped_error(row, metrics->rules.cap);
    const double steps = error / metrics->rules.step;
    const double penalty = expm1(steps < 0 ? -steps / NASA_EARLY_STEPS : steps / NASA_LATE_STEPS);
    metrics->nasa_score = (metrics->last.squared.count ? metrics->nasa_score : 0) + penalty;
    add_error(&metrics->last, error);
    add_error(&metrics->last_uncapped, row->rul - row->truth);
}

static bool watched_to_the_end(const struct metrics *metrics, const struct forecast_life *life)
{
    return life->rows[life->count - 1].truth < 1.5 * metrics->rules.step;
}

/* The figures of Saxena et al. (2010), from the row where the true RUL falls below the cap. */
static void add_convergence(struct metrics *metrics, const struct forecast_life *life)
{
    const struct forecast *first = life->rows, *end = life->rows + life->count;
    while (first < end && first->truth >= metrics->rules.cap)
        first++;
    if (first == end)
        return;

    const struct forecast *row = first;
    while (row < end && fabs(row->rul - row->truth) > METRICS_HORIZON_ALPHA * life->length)
        row++;
    if (row < end || watched_to_the_end(metrics, life))
        tally_add(&metrics->horizon, row < end ? row->truth : 0);

    row = first;
    for (size_t i = 0; i < METRICS_LAMBDAS; i++) {
        while (row < end && row->truth > (1 - metrics_lambda(i)) * first->truth)
            row++;
        if (row == end || row->truth <= 0)
            return;
        const double relative_error = fabs(row->rul - row->truth) / row->truth;
        tally_add(&metrics->within_alpha[i], relative_error <= METRICS_ALPHA);
        tally_add(&metrics->relative_accuracy[i], 1 - relative_error);
    }
}

static void add_warning(struct metrics *metrics, const struct forecast_life *life)
{
    struct warning_tally *warnings = &metrics->warnings;
    const double threshold = metrics->rules.threshold;
    const struct forecast *row = life->rows, *end = life->rows + life->count;
    while (row < end && !(row->rul <= threshold))
        row++;
    const double left = row < end ? row->truth : 0;
    if (life->failed && left > 0)
        tally_add(&warnings->life_lost, left / life->length);

    if (left > METRICS_FALSE_ALARM_FACTOR * threshold) {
        warnings->false_alarms++;
    } else if (life->failed && left > 0) {
        warnings->caught++;
        tally_add(&warnings->time, left);
        warnings->shortest = fmin(warnings->shortest, left);
    } else if (life->failed && watched_to_the_end(metrics, life)) {
        warnings->missed++;
    } else {
        warnings->undecided++;
    }
}

double metrics_add_life(struct metrics *metrics, const struct forecast_life *life)
{
    if (life->count == 0)
        return 0;
    add_warning(metrics, life);
    if (!life->failed)
        return 0;
    add_last_row(metrics, &life->rows[life->count - 1]);
    add_convergence(metrics, life);
    return add_rows(metrics, life);
}

/* A life's gain is between roots: among squares, one or two bad lives would drown the rest. */
void contest_add(struct contest *contest, double own, double rival)
{
    const double gain = sqrt(rival) - sqrt(own);
    contest->lead += rival - own;
    tally_add(&contest->gain, gain);
    tally_add(&contest->gain_squared, gain * gain);
}

/* Better means a lower error in all, and a mean gain of more than two standard errors. */
enum contest_verdict contest_verdict(const struct contest *contest)
{
    const double gain = tally_mean(contest->gain);
    if (!(contest->lead > 0))
        return CONTEST_NOT_BETTER;
    if (contest->gain.count < CONTEST_LEAST_LIVES)
        return CONTEST_UNCLEAR;
    const double variance = fmax(tally_mean(contest->gain_squared) - gain * gain, 0);
    const double standard_error = sqrt(variance / (double)(contest->gain.count - 1));
    return gain > 2 * standard_error ? CONTEST_BETTER : CONTEST_UNCLEAR;
}

/* The entropy of `groups` sums, each of `members` counts. */
static double entropy(const size_t *counts, size_t groups, size_t group_stride, size_t members,
                      size_t member_stride)
{
    double total = 0, weighted_logs = 0;
    size_t occupied = 0;
    for (size_t group = 0; group < groups; group++) {
        double sum = 0;
        for (size_t member = 0; member < members; member++)
            sum += (double)counts[group * group_stride + member * member_stride];
        total += sum;
        weighted_logs += sum ? sum * log(sum) : 0;
        occupied += sum > 0;
    }
    return occupied == 1 ? 0 : log(total) - weighted_logs / total;
}

double metrics_nmi(const size_t *counts, size_t rows, size_t columns)
{
    const double apart =
        entropy(counts, rows, columns, columns, 1) + entropy(counts, columns, 1, rows, columns);
    const double joint = entropy(counts, rows * columns, 1, 1, 0);
    return apart == 0 ? 1 : 2 * (apart - joint) / apart;
}
