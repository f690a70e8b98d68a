#include "core/rul/predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BATCH 64
#define WARM_TICKS 5
#define PLAIN_SPREAD 0.05F      /* calibration makes it what it should be */
#define IGNORANT_SPREAD 0.4F    /* an interval from a third of the median to three times it */
#define LOGISTIC_VARIANCE 3.29F /* at a spread of 1 */

bool predictor_allocate_regimes(struct predictor *predictor)
{
    struct regimes *regimes = &predictor->regimes;
    regimes->profiles = calloc(regimes->sensors, sizeof *regimes->profiles);
    regimes->regression = calloc(regimes->sensors * regimes->sensors, sizeof(float));
    return regimes->profiles && regimes->regression;
}

void predictor_lay_out(struct predictor *predictor)
{
    const struct regimes *regimes = &predictor->regimes;
    predictor->shape.outputs = predictor->plain ? 1 : DISTRIBUTION_OUTPUTS;
    predictor->network = network_layout(
        predictor->plain ? regimes->sensors : features_count(regimes), &predictor->shape);
}

bool predictor_allocate_members(struct predictor *predictor)
{
    predictor->parameters = vector_new(predictor->members * predictor->network.parameter_count);
    return predictor->parameters != NULL;
}

void predictor_clear(struct predictor *predictor)
{
    free(predictor->regimes.profiles);
    free(predictor->regimes.regression);
    free(predictor->parameters);
}

struct predictor predictor_member(const struct predictor *predictor, size_t member)
{
    struct predictor view = *predictor;
    view.members = 1;
    view.parameters += member * predictor->network.parameter_count;
    return view;
}

size_t predictor_regimes(const struct predictor *predictor)
{
    return predictor->plain ? predictor->shape.experts : predictor->regimes.count;
}

/* Offsets in a state. */
static size_t smoother_at(const struct predictor *predictor)
{
    return sizeof(struct life_state) / sizeof(float) + memory_floats(&predictor->regimes);
}

static size_t member_at(const struct predictor *predictor, size_t member)
{
    return smoother_at(predictor) +
           (predictor->spans.stride > 1 ? 2 * predictor->regimes.sensors : 0) +
           member * 2 * predictor->shape.hidden;
}

size_t predictor_state_floats(const struct predictor *predictor)
{
    return member_at(predictor, predictor->members);
}

/* The scratch holds the network's tape, its inputs, the LSTM's state, and one step's work. */
size_t predictor_scratch_floats(const struct predictor *predictor)
{
    const struct network *network = &predictor->network;
    return BATCH * (network->tape_width + network->front.inputs + 2 * predictor->shape.hidden) +
           predictor->regimes.sensors + memory_floats(&predictor->regimes) + VECTOR_FLOATS;
}

size_t predictor_sense(const struct predictor *predictor, const float *values, float *smoother,
                       float posterior[MOST_REGIMES], float *standard)
{
    const struct regimes *regimes = &predictor->regimes;
    const size_t regime = regimes_gate(regimes, values, posterior);
    if (predictor->plain)
        regimes_rescale(regimes, values, regime, standard);
    else
        regimes_standardise(regimes, values, posterior, standard);
    if (predictor->spans.stride > 1)
        features_smooth(regimes->sensors, predictor->spans.stride, smoother, standard);
    return regime;
}

size_t predictor_gate(const struct predictor *predictor, const float *values, float *scratch,
                      float *posterior)
{
    const size_t count = predictor_regimes(predictor);
    float clustered[MOST_REGIMES];
    const size_t regime = regimes_gate(&predictor->regimes, values, clustered);
    const float *mixing = count == 1 ? (const float[]){1} : clustered;
    if (predictor->plain && count > 1) {
        regimes_rescale(&predictor->regimes, values, regime, scratch);
        mixing = mixture_gate(&predictor->network.front, predictor->parameters, 1, scratch,
                              scratch + predictor->regimes.sensors);
    }
    memcpy(posterior, mixing, count * sizeof *posterior);
    return vector_largest(posterior, count);
}

/* What is gathered for one life of a batch. */
struct consensus {
    bool
        ticks; /* otherwise the step is a look ahead to the next tick, and the network forgets it */
    float blind;
    float first; /* the first member's location, from which the others are measured */
    float sum, squares, variance;
    struct distribution law;
};

/* Everything before the network: sets its `input`. */
static struct consensus begin_step(const struct predictor *predictor, const struct model_step *step,
                                   float *input, float *work)
{
    const struct regimes *regimes = &predictor->regimes;
    if (step->after != step->before)
        memcpy(step->after, step->before, predictor_state_floats(predictor) * sizeof(float));
    struct life_state *state = (struct life_state *)step->after;
    struct consensus vote = {.ticks = ++state->phase >= (float)predictor->spans.stride};
    struct memory *memory = (struct memory *)state->rest;
    if (vote.ticks)
        state->phase = 0;
    else
        memory = memcpy(work + regimes->sensors, memory, memory_floats(regimes) * sizeof(float));

    float posterior[MOST_REGIMES], *standard = predictor->plain ? input : work;
    const size_t regime = predictor_sense(
        predictor, step->values, step->after + smoother_at(predictor), posterior, standard);
    if (predictor->plain) {
        memory_pass_time(memory, step->elapsed);
        memory->blind = regimes_blindness(regimes, step->values);
    } else {
        const struct tick tick = {standard, posterior, step->age, step->elapsed};
        features_make(regimes, &predictor->spans, &tick, memory, input);
    }
    vote.blind = memory->blind;
    *step->prediction = (struct prediction){
        .regime = predictor->plain ? 0 : (uint16_t)regime,
        .warming_up = memory->ticks < WARM_TICKS,
        .out_of_range = !regimes_in_range(regimes, step->values, regime) ||
                        features_outlived(&predictor->spans, memory, step->age),
    };
    return vote;
}

static void run_member(const struct predictor *predictor, size_t member,
                       const struct model_step *steps, size_t count, const float *input,
                       float *state, float *tape, struct consensus *votes)
{
    const struct network *network = &predictor->network;
    const size_t hidden = predictor->shape.hidden, at = member_at(predictor, member);
    const size_t bytes = hidden * sizeof *state;
    for (size_t i = 0; i < count; i++) {
        memcpy(state + i * hidden, steps[i].after + at, bytes);
        memcpy(state + (count + i) * hidden, steps[i].after + at + hidden, bytes);
    }
    const float *outputs =
        network_forward(network, predictor->parameters + member * network->parameter_count,
                        &(struct window){.steps = 1, .lanes = count}, input, state, tape);
    struct distribution laws[BATCH];
    if (!predictor->plain)
        distribution_from_outputs(outputs, count, laws);
    for (size_t i = 0; i < count; i++) {
        struct consensus *vote = &votes[i];
        if (vote->ticks) {
            memcpy(steps[i].after + at, state + i * hidden, bytes);
            memcpy(steps[i].after + at + hidden, state + (count + i) * hidden, bytes);
        }
        const struct distribution law =
            predictor->plain
                ? (struct distribution){distribution_position(outputs[i]), PLAIN_SPREAD}
                : laws[i];
        if (member == 0)
            vote->first = law.location;
        const float distance = law.location - vote->first;
        vote->sum += distance;
        vote->squares += distance * distance;
        vote->variance += law.spread * law.spread;
        if (predictor->shape.experts > 1)
            steps[i].prediction->regime = (uint16_t)vector_largest(
                mixture_posterior(&network->front, count, tape) + i * network->front.count,
                network->front.count);
    }
}

static void finish_step(const struct predictor *predictor, struct consensus *vote,
                        struct prediction *prediction)
{
    const float members = (float)predictor->members, mean = vote->sum / members;
    const float disagreement = at_least(vote->squares / members - mean * mean, 0);
    struct distribution law = {vote->first + mean,
                               sqrtf(vote->variance / members + disagreement / LOGISTIC_VARIANCE)};
    /* Weights from a forged file can overflow. */
    const bool sound = isfinite(law.location) && isfinite(law.spread);
    if (!sound)
        law = (struct distribution){0, IGNORANT_SPREAD};
    prediction->out_of_range |= !sound;
    vote->law = law;

    float lower, upper;
    calibration_bounds(&predictor->calibration, law, &lower, &upper);
    /* The network has no grounds for confidence on what it never saw, or blind to wear. */
    const float least_reach =
        DISTRIBUTION_BOUND * IGNORANT_SPREAD * (prediction->out_of_range ? 1 : vote->blind);
    const float scale = predictor->scale, cap = predictor->cap;
    float *knots = prediction->knots;
    if (least_reach > 0)
        lower = at_most(
            lower, distribution_lower(law.location, least_reach, predictor->calibration.floor));
    knots[KNOT_LOWER] = scale * distribution_rul(lower);
    knots[KNOT_MEDIAN] = scale * distribution_rul(law.location);
    knots[KNOT_UPPER] = scale * distribution_rul(at_least(upper, law.location + least_reach));
    knots[KNOT_SHIFT] = scale * DISTRIBUTION_SHIFT;

    lower = clamp(knots[KNOT_LOWER], 0, cap);
    upper = clamp(knots[KNOT_UPPER], 0, cap);
    const float rul =
        predictor->plain ? knots[KNOT_MEDIAN] : scale * distribution_mean(law, cap / scale);
    prediction->rul = clamp(rul, lower, upper);
    prediction->lower = predictor->calibrated ? lower : NAN;
    prediction->upper = predictor->calibrated && upper < cap ? upper : NAN;
}

static void advance_batch(const struct predictor *predictor, const struct model_step *steps,
                          size_t count, float *scratch, struct consensus *votes)
{
    const size_t inputs = predictor->network.front.inputs;
    scratch = vector_aligned(scratch);
    float *state = scratch + count * predictor->network.tape_width;
    float *input = state + count * 2 * predictor->shape.hidden;
    for (size_t i = 0; i < count; i++)
        votes[i] = begin_step(predictor, &steps[i], input + i * inputs, input + count * inputs);
    for (size_t member = 0; member < predictor->members; member++)
        run_member(predictor, member, steps, count, input, state, scratch, votes);
    for (size_t i = 0; i < count; i++)
        finish_step(predictor, &votes[i], steps[i].prediction);
}

void predictor_advance(const struct predictor *predictor, const struct model_step *steps,
                       size_t count, float *scratch)
{
    const unsigned mode = denormals_flush();
    struct consensus votes[BATCH];
    for (size_t done = 0; done < count; done += BATCH)
        advance_batch(predictor, steps + done, count - done < BATCH ? count - done : BATCH, scratch,
                      votes);
    denormals_restore(mode);
}

struct model_step predictor_step_of(const struct predictor *predictor, const struct life *life,
                                    size_t step, float *state, struct prediction *prediction)
{
    return (struct model_step){.values = life->values + step * predictor->regimes.sensors,
                               .age = life->age[step],
                               .elapsed = life->elapsed[step],
                               .before = state,
                               .after = state,
                               .prediction = prediction};
}

void predictor_replay(const struct predictor *predictor, const struct life *life, float *state,
                      float *scratch, struct prediction *predictions, struct distribution *laws)
{
    const unsigned mode = denormals_flush();
    memset(state, 0, predictor_state_floats(predictor) * sizeof *state);
    for (size_t t = 0; t < life->steps; t++) {
        struct prediction unwanted;
        const struct model_step step =
            predictor_step_of(predictor, life, t, state, predictions ? &predictions[t] : &unwanted);
        struct consensus vote;
        advance_batch(predictor, &step, 1, scratch, &vote);
        if (laws)
            laws[t] = vote.law;
    }
    denormals_restore(mode);
}

void predictor_heal(const struct predictor *predictor, float *state, size_t sensor)
{
    const size_t sensors = predictor->regimes.sensors;
    float *means = ((struct memory *)((struct life_state *)state)->rest)->means;
    means[sensor] = means[sensors + sensor] = 0;
    if (predictor->spans.stride > 1)
        state[smoother_at(predictor) + sensor] = 0;
}
