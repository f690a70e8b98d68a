#include "core/rul/baseline.h"

#include <math.h>

/* One failure, or several at one age, would drive the shape to infinity. */
#define LEAST_SHAPE 0.2
#define GREATEST_SHAPE 50.0
#define BISECTIONS 40
#define QUADRATURE_POINTS 32
#define FAILURES_OF_KNOWN_AGE_NEEDED 3

struct sample {
    const struct life *lives;
    size_t count;
    bool known_ages_only;
    double oldest; /* ages are divided by it, so that their powers stay in range */
};

/* The ages between which a life was watched. */
struct span {
    double entry, exit;
};

double baseline_age(const struct life *life, size_t step)
{
    return isnan(life->age[step]) ? (double)life->elapsed[step] + 1 : life->age[step];
}

static bool has_known_age(const struct life *life)
{
    return life->steps > 0 && !isnan(life->age[life->steps - 1]);
}

static bool span_of(const struct sample *sample, size_t index, struct span *span)
{
    const struct life *life = &sample->lives[index];
    if (life->steps == 0 || (sample->known_ages_only && !has_known_age(life)))
        return false;
    const size_t last = life->steps - 1;
    const double offset = baseline_age(life, last) - (double)life->elapsed[last];
    span->entry = fmax(offset + (double)life->elapsed[0] - 1, 0) / sample->oldest;
    span->exit = fmax(offset + (double)life->end, 0.5) / sample->oldest;
    return true;
}

/* The slope of the log-likelihood in the shape, with the scale at its best for that shape. */
static double profile(const struct sample *sample, double shape, double *scale)
{
    double failures = 0, failure_logs = 0, exposure = 0, exposure_slope = 0;
    for (size_t i = 0; i < sample->count; i++) {
        struct span span;
        if (!span_of(sample, i, &span))
            continue;
        const double at_exit = pow(span.exit, shape), at_entry = pow(span.entry, shape);
        exposure += at_exit - at_entry;
        exposure_slope += at_exit * log(span.exit) - (at_entry ? at_entry * log(span.entry) : 0);
        if (sample->lives[i].failed) {
            failures++;
            failure_logs += log(span.exit);
        }
    }
    *scale = sample->oldest * pow(exposure / failures, 1 / shape);
    return failures / shape + failure_logs - failures * exposure_slope / exposure;
}

bool baseline_fit(const struct life *lives, size_t count, struct baseline *baseline)
{
    size_t failures = 0, of_known_age = 0;
    for (size_t i = 0; i < count; i++) {
        failures += lives[i].failed && lives[i].steps > 0;
        of_known_age += lives[i].failed && has_known_age(&lives[i]);
    }
    if (failures == 0)
        return false;

    /* A life of unknown age looks shorter than it was, so it counts only for want of others. */
    struct sample sample = {lives, count, of_known_age >= FAILURES_OF_KNOWN_AGE_NEEDED, 1};
    double oldest = 0;
    for (size_t i = 0; i < count; i++) {
        struct span span;
        if (span_of(&sample, i, &span))
            oldest = fmax(oldest, span.exit);
    }
    sample.oldest = oldest;

    double low = LEAST_SHAPE, high = GREATEST_SHAPE;
    for (int i = 0; i < BISECTIONS; i++) {
        baseline->shape = sqrt(low * high);
        if (profile(&sample, baseline->shape, &baseline->scale) > 0)
            low = baseline->shape;
        else
            high = baseline->shape;
    }
    return true;
}

/* The RUL over which the cumulative hazard grows from `spent`, its value at `age`, by `more`. */
static double span_of_hazard(const struct baseline *baseline, double age, double spent, double more)
{
    if (spent > 1) /* the plain form would cancel, or overflow */
        return age * expm1(log1p(more / spent) / baseline->shape);
    return baseline->scale * pow(spent + more, 1 / baseline->shape) - age;
}

static double cumulative_hazard(const struct baseline *baseline, double age)
{
    return pow(fmax(age, 0) / baseline->scale, baseline->shape);
}

double baseline_quantile(const struct baseline *baseline, double age, double probability)
{
    return span_of_hazard(baseline, age, cumulative_hazard(baseline, age), -log1p(-probability));
}

/* The mean is the integral of the chance to survive, here by the midpoint rule. */
double baseline_mean(const struct baseline *baseline, double age, double cap)
{
    const double spent = cumulative_hazard(baseline, age);
    const double all_but_certain = span_of_hazard(baseline, age, spent, 8);
    const double width = fmin(cap, all_but_certain) / QUADRATURE_POINTS;
    if (!(width > 1e-9))
        return 0;
    double survival = 0;
    for (int i = 0; i < QUADRATURE_POINTS; i++)
        survival += exp(fmin(spent - cumulative_hazard(baseline, age + (i + 0.5) * width), 0));
    return survival * width;
}
