/* How well RUL was predicted, added up one life at a time. docs/commands.md defines each figure.
 * RUL may be in any one unit throughout. A figure that no row or life bears on is NaN. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define METRICS_MOST_BANDS 6
#define METRICS_LAMBDAS 3         /* a quarter, half and three quarters of the way to failure */
#define METRICS_ALPHA 0.2         /* of the true RUL, for alpha-lambda */
#define METRICS_HORIZON_ALPHA 0.1 /* of the life's length, for the prognostic horizon */
#define METRICS_FALSE_ALARM_FACTOR                                                                 \
    2 /* a warning is false with more than this many thresholds left */

/* What was said at one step, beside what came true. */
struct forecast {
    double truth; /* uncapped; in a censored life, the least that it can be */
    double rul;
    double lower, upper; /* NaN where declined; `upper` is also NaN where it is open */
};

struct forecast_life {
    const struct forecast *rows; /* in order; they may stop long before the life does */
    size_t count;
    double length; /* from new to its end */
    bool failed;   /* a censored life counts only towards false alarms */
};

struct metrics_rules {
    double cap;       /* may be infinite */
    double step;      /* one step, in which the NASA score counts */
    double threshold; /* a warning is raised once RUL is predicted to be this or less */
    size_t bands;
    double band_top[METRICS_MOST_BANDS]; /* a band takes true RULs up to and including its top */
};

/* Bands with round edges up to the cap or, without one, to the `longest` true RUL; and the first
 * band's top as the threshold. */
struct metrics_rules metrics_rules_for(double cap, double longest, double step);

/* A running mean. */
struct tally {
    size_t count;
    double sum;
};

double tally_mean(struct tally tally);

/* Of predicted less true RUL. */
struct error_tally {
    struct tally squared, absolute, bias;
};

double error_tally_rmse(const struct error_tally *errors);

/* Over rows whose true RUL is below the cap. */
struct interval_tally {
    struct tally coverage, width;
    size_t declined; /* rows without an interval */
};

struct warning_tally {
    size_t caught;       /* failures that were warned of in time, and not falsely */
    size_t missed;       /* lives watched until they failed, with no warning before */
    size_t false_alarms; /* lives, censored ones too */
    size_t undecided;    /* the others, whose rows stop too early to tell */
    struct tally time;   /* from the warning to the failure, over those caught */
    double shortest;
    struct tally life_lost; /* the share of a life left at its warning, over failures warned of */
};

struct metrics {
    struct metrics_rules rules;
    struct error_tally last, all, last_uncapped, all_uncapped;
    double nasa_score; /* of the last rows */
    struct interval_tally interval, bands[METRICS_MOST_BANDS];
    struct tally horizon;
    struct tally within_alpha[METRICS_LAMBDAS], relative_accuracy[METRICS_LAMBDAS];
    struct warning_tally warnings;
};

struct metrics metrics_start(const struct metrics_rules *rules);

/* Returns the life's sum of squared errors under the cap, for contest_add. */
double metrics_add_life(struct metrics *metrics, const struct forecast_life *life);

static inline double metrics_lambda(size_t index)
{
    return (double)(index + 1) / (METRICS_LAMBDAS + 1);
}

/* Whether one predictor beats another by more than the luck of which lives were drawn. Rows of one
 * life err together, so lives are what it counts. All zeros is a contest with no life yet. */
struct contest {
    double lead; /* the rival's squared errors less our own */
    struct tally gain, gain_squared;
};

enum contest_verdict {
    CONTEST_NOT_BETTER,
    CONTEST_UNCLEAR, /* its error is lower, by too little or on too few lives */
    CONTEST_BETTER,
};

/* Takes the two sums of squared errors on one failed life. */
void contest_add(struct contest *contest, double own, double rival);
enum contest_verdict contest_verdict(const struct contest *contest);

/* The mutual information of two labellings over the mean of their entropies: 1 if they agree up
 * to renaming. counts: [rows, columns], how often each pair of labels occurred. */
double metrics_nmi(const size_t *counts, size_t rows, size_t columns);
