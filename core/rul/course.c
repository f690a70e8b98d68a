#include "core/rul/course.h"

#include <math.h>
#include <stdlib.h>

#define SCALE_OF_LIFE 0.65F /* the scale, where no cap sets it */
#define TICKS_IN_SCALE 100  /* at least, unless steps are fewer */
#define MOST_OUTCOMES 100000
#define MOST_CALIBRATING_LIVES 2000
/* A chosen cap ends where the error passes this share of a typical life; but no sooner than: */
#define CAP_TOLERANCE 0.14F
#define LEAST_CAP_OF_LIFE 0.4F

size_t course_failures(const struct life *lives, size_t count)
{
    size_t failures = 0;
    for (size_t i = 0; i < count; i++)
        failures += lives[i].failed && lives[i].steps;
    return failures;
}

bool course_nears_failure(const struct life *lives, size_t count, double cap)
{
    for (const struct life *life = lives; life < lives + count; life++)
        if (life->failed && life->steps &&
            (double)(life->end - life->elapsed[life->steps - 1]) < cap)
            return true;
    return false;
}

static void measure_spans(struct course *course)
{
    struct predictor *predictor = &course->predictor;
    struct timescales *spans = &predictor->spans;
    double steps = 0, watched = 0, lived = 0;
    for (const struct life *life = course->lives; life < course->lives + course->life_count;
         life++) {
        if (!life->steps)
            continue;
        const size_t last = life->steps - 1;
        const double span = (double)(life->elapsed[last] - life->elapsed[0]) + 1;
        steps += (double)life->steps;
        watched += span;
        lived += life->failed ? (double)(life->end - life->elapsed[0]) + 1 : 0;
        spans->longest = fmaxf(spans->longest, (float)span);
        spans->oldest = fmaxf(spans->oldest, life->age[last]);
    }
    spans->typical = fmaxf((float)(lived / (double)course->failures), 1);

    const float cap = course->plan.cap, natural = SCALE_OF_LIFE * spans->typical;
    predictor->cap = cap > 0 ? cap : predictor->plain ? ceilf(natural) : INFINITY;
    predictor->scale = predictor->cap <= 2 * natural ? predictor->cap : natural;
    const size_t stride = (size_t)(predictor->scale * steps / watched / TICKS_IN_SCALE);
    spans->stride = predictor->plain || stride < 1 ? 1 : track_stride(stride);
}

/* Deals the lives to the folds in turn, the failed ones first, so that each gets its share. */
static bool hold_out(struct course *course, struct random *random)
{
    const struct recipe *recipe = &course->plan.recipe;
    const size_t folds = recipe->folds > recipe->members ? recipe->folds : recipe->members;
    size_t *order = calloc(course->life_count, sizeof *order), dealt = 0;
    if (!order)
        return false;
    random_order(random, order, course->life_count);
    for (int failed = 1; failed >= 0; failed--)
        for (size_t i = 0; i < course->life_count; i++) {
            const struct life *life = &course->lives[order[i]];
            if (life->failed != failed)
                continue;
            const bool spared = !life->steps || (failed && course->failures == 1);
            const size_t fold = spared ? folds : dealt++ % folds;
            course->held_out_by[order[i]] = fold < recipe->members ? (uint8_t)fold : NOT_HELD_OUT;
        }
    free(order);
    return true;
}

static bool enrol(struct course *course, size_t member, uint64_t seed)
{
    const struct track **share = course->shares + member * course->life_count;
    size_t counts[2] = {0};
    for (size_t held_out = 0; held_out < 2; held_out++)
        for (size_t i = 0; i < course->life_count; i++)
            if (course->lives[i].steps && (course->held_out_by[i] == member) == held_out) {
                share[counts[0] + counts[1]] = &course->tracks[i];
                counts[held_out]++;
            }
    course->learners[member] = learner_new(&course->predictor, &course->plan.recipe, member, share,
                                           counts[0], counts[1], seed);
    return course->learners[member] != NULL;
}

bool course_begin(struct course *course, const struct course_plan *plan, const struct life *lives,
                  size_t count, size_t sensors)
{
    const struct recipe *recipe = &plan->recipe;
    *course = (struct course){
        .plan = *plan,
        .lives = lives,
        .life_count = count,
        .failures = course_failures(lives, count),
        .predictor = {.plain = recipe->plain,
                      .regimes.sensors = sensors,
                      .shape = recipe->shape,
                      .members = recipe->members},
        .held_out_by = calloc(count, 1),
        .tracks = calloc(count, sizeof(struct track)),
        .shares = calloc(recipe->members * count, sizeof(struct track *)),
    };
    struct predictor *predictor = &course->predictor;
    struct random random = {plan->seed};
    if (!course->held_out_by || !course->tracks || !course->shares || !hold_out(course, &random) ||
        !predictor_allocate_regimes(predictor) ||
        !sample_draw(&course->sample, lives, count, sensors) ||
        !regimes_fit(&predictor->regimes, &course->sample, lives, count, plan->regimes,
                     plan->prior))
        return false;
    measure_spans(course);
    baseline_fit(lives, count, &course->baseline);
    predictor_lay_out(predictor);
    bool ready = predictor_allocate_members(predictor);
    for (size_t i = 0; ready && i < count; i++)
        ready = track_record(&course->tracks[i], predictor, &lives[i]);
    for (size_t member = 0; ready && member < recipe->members; member++)
        ready = enrol(course, member, random_bits(&random));
    return ready;
}

static bool calibrates(const struct course *course, size_t life)
{
    return course->lives[life].failed && course->held_out_by[life] != NOT_HELD_OUT;
}

/* Fills `outcomes` [MOST_OUTCOMES] with evenly spaced steps. Returns their number, or SIZE_MAX. */
static size_t gather_outcomes(struct course *course, struct outcome *outcomes)
{
    const struct predictor *predictor = &course->predictor;
    size_t steps = 0, longest = 0, end = 0, count = 0, seen = 0;
    for (; end < course->life_count && course->validation.failures < MOST_CALIBRATING_LIVES; end++)
        if (calibrates(course, end)) {
            course->validation.failures++;
            steps += course->lives[end].steps;
            longest = course->lives[end].steps > longest ? course->lives[end].steps : longest;
        }
    const size_t state = predictor_state_floats(predictor), spacing = steps / MOST_OUTCOMES + 1;
    float *floats = calloc(state + predictor_scratch_floats(predictor), sizeof *floats);
    struct distribution *laws = calloc(longest + 1, sizeof *laws);
    for (size_t i = 0; floats && laws && i < end; i++) {
        if (!calibrates(course, i))
            continue;
        const struct life *life = &course->lives[i];
        const struct predictor member = predictor_member(predictor, course->held_out_by[i]);
        predictor_replay(&member, life, floats, floats + state, NULL, laws);
        for (size_t t = 0; t < life->steps; t++)
            if (seen++ % spacing == 0)
                outcomes[count++] = (struct outcome){
                    laws[t], (float)(life->end - life->elapsed[t]) / predictor->scale,
                    (float)baseline_age(life, t)};
    }
    if (!floats || !laws)
        count = SIZE_MAX;
    free(floats);
    free(laws);
    return count;
}

/* Rounds up to two digits. */
static float round_cap(double cap)
{
    const double unit = fmax(pow(10, floor(log10(cap)) - 1), 1);
    return (float)(ceil(cap / unit) * unit);
}

static float choose_cap(const struct course *course, const struct outcome *outcomes, size_t count)
{
    const struct predictor *predictor = &course->predictor;
    const float life = predictor->spans.typical / predictor->scale;
    const float horizon =
        calibration_horizon(outcomes, count, CAP_TOLERANCE * life, LEAST_CAP_OF_LIFE * life);
    return round_cap(fmaxf(
        fminf(horizon * predictor->scale, fmaxf(predictor->spans.longest, predictor->scale)), 1));
}

static void score(struct course *course, const struct outcome *outcomes, size_t count)
{
    const struct predictor *predictor = &course->predictor;
    const float cap = predictor->cap / predictor->scale;
    double squares = 0, baseline_squares = 0, below = 0, covered = 0, width = 0;
    for (const struct outcome *at = outcomes; at < outcomes + count; at++) {
        const float rul = predictor->plain ? at_most(distribution_rul(at->law.location), cap)
                                           : distribution_mean(at->law, cap);
        squares += pow(rul - at_most(at->rul, cap), 2);
        const double by_age = baseline_mean(&course->baseline, at->age, predictor->cap);
        baseline_squares += pow(by_age / predictor->scale - at_most(at->rul, cap), 2);
        if (at->rul >= cap)
            continue;
        float lower, upper;
        calibration_bounds(&predictor->calibration, at->law, &lower, &upper);
        lower = clamp(distribution_rul(lower), 0, cap);
        upper = clamp(distribution_rul(upper), 0, cap);
        below++;
        covered += at->rul >= lower && at->rul <= upper;
        width += upper - lower;
    }
    course->validation.rmse = predictor->scale * sqrt(squares / (double)count);
    course->validation.baseline_rmse = predictor->scale * sqrt(baseline_squares / (double)count);
    course->validation.coverage = predictor->calibrated ? covered / below : NAN;
    course->validation.width = predictor->calibrated ? predictor->scale * width / below : NAN;
}

static float healthy_lower(const struct predictor *predictor, const struct outcome *outcomes,
                           size_t count)
{
    struct moments bounds = {0};
    for (const struct outcome *at = outcomes; at < outcomes + count; at++) {
        float lower, upper;
        calibration_bounds(&predictor->calibration, at->law, &lower, &upper);
        if (at->rul * predictor->scale >= predictor->spans.typical / 2)
            moments_add(&bounds,
                        clamp(predictor->scale * distribution_rul(lower), 0, predictor->cap));
    }
    return predictor->calibrated ? (float)bounds.mean : 0;
}

bool course_finish(struct course *course)
{
    struct predictor *predictor = &course->predictor;
    struct outcome *outcomes = calloc(MOST_OUTCOMES, sizeof *outcomes);
    const size_t count = outcomes ? gather_outcomes(course, outcomes) : SIZE_MAX;
    if (count != SIZE_MAX) {
        if (course->plan.cap == 0 && !predictor->plain)
            predictor->cap = choose_cap(course, outcomes, count);
        predictor->calibration = calibration_fit(outcomes, count, course->validation.failures,
                                                 predictor->cap / predictor->scale,
                                                 distribution_floor(predictor->scale));
        predictor->calibrated = course->failures >= LEAST_FAILURES_FOR_INTERVALS &&
                                course->validation.failures >= LEAST_HELD_OUT_FAILURES;
        predictor->healthy_lower = healthy_lower(predictor, outcomes, count);
        score(course, outcomes, count);
    }
    free(outcomes);
    return count != SIZE_MAX;
}

void course_clear(struct course *course)
{
    for (size_t member = 0; member < MOST_MEMBERS; member++)
        learner_free(course->learners[member]);
    for (size_t i = 0; course->tracks && i < course->life_count; i++)
        free(course->tracks[i].values);
    free(course->tracks);
    free(course->shares);
    free(course->held_out_by);
    sample_clear(&course->sample);
    predictor_clear(&course->predictor);
}
