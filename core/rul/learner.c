#include "core/rul/learner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/nn/adamw.h"

struct learner {
    const struct predictor *predictor;
    const struct recipe *recipe;
    struct feeder *training, *validation;
    struct adamw optimiser;
    size_t updates; /* in an epoch */
    size_t epoch, kept_epoch;
    double least_loss;
    float *kept;   /* the predictor's */
    float *floats; /* which hold the rest */
    float *parameters, *gradient, *training_state, *validation_state, *tape, *d_tape;
};

struct learner *learner_new(const struct predictor *predictor, const struct recipe *recipe,
                            size_t member, const struct track *const *tracks, size_t training,
                            size_t validation, uint64_t seed)
{
    struct learner *learner = calloc(1, sizeof *learner);
    if (!learner)
        return NULL;
    const struct network *network = &predictor->network;
    const size_t count = network->parameter_count;
    const size_t state = vector_whole(2 * recipe->lanes * predictor->shape.hidden);
    const size_t tape = vector_whole(network_d_tape_floats(
        network, &(struct window){.steps = recipe->window, .lanes = recipe->lanes}));
    *learner = (struct learner){
        .predictor = predictor,
        .recipe = recipe,
        .training = feeder_new(predictor, recipe, tracks, training),
        .validation =
            validation ? feeder_new(predictor, recipe, tracks + training, validation) : NULL,
        .least_loss = INFINITY,
        .kept = predictor->parameters + member * count,
        .floats = calloc(4 * count + 2 * state + 2 * tape + VECTOR_FLOATS, sizeof(float)),
    };
    if (!learner->training || (validation && !learner->validation) || !learner->floats) {
        learner_free(learner);
        return NULL;
    }
    learner->parameters = vector_aligned(learner->floats);
    learner->gradient = learner->parameters + count;
    learner->optimiser = (struct adamw){.count = count,
                                        .moments = learner->gradient + count,
                                        .decay = recipe->decay,
                                        .most_norm = 1};
    learner->training_state = learner->optimiser.moments + 2 * count;
    learner->validation_state = learner->training_state + state;
    learner->tape = learner->validation_state + state;
    learner->d_tape = learner->tape + tape;
    learner->updates = (size_t)clamp((float)feeder_batches(learner->training),
                                     (float)recipe->least_updates, (float)recipe->most_updates);

    struct random random = {seed};
    network_initialise(network, learner->parameters, &random);
    feeder_start(learner->training, &recipe->hardships, random_bits(&random));
    return learner;
}

void learner_free(struct learner *learner)
{
    if (!learner)
        return;
    feeder_free(learner->training);
    feeder_free(learner->validation);
    free(learner->floats);
    free(learner);
}

/* The paper's loss. A censored step counts only if its RUL is sure to be at the cap. */
static float squared_loss(float output, struct target target, float cap, float *d_output)
{
    const float error = target.censored && target.rul < cap ? 0 : output - at_most(target.rul, cap);
    *d_output = 2 * error;
    return error * error;
}

double learner_loss(const struct predictor *predictor, const struct feed *feed,
                    const float *outputs, float *d_outputs)
{
    const size_t rows = feed->window.steps * feed->window.lanes, width = predictor->shape.outputs;
    const float cap = predictor->cap / predictor->scale;
    double total = 0, loss = 0;
    for (size_t row = 0; row < rows; row++)
        total += feed->weights[row];
    for (size_t row = 0; row < rows; row++, outputs += width, d_outputs += width) {
        const struct target target = feed->targets[row];
        const float weight = (float)(feed->weights[row] / total);
        if (predictor->plain) {
            loss += weight * squared_loss(*outputs, target, cap, d_outputs);
        } else {
            const float position = distribution_position(at_most(target.rul, cap));
            loss += weight * distribution_loss(outputs, position,
                                               target.censored || target.rul >= cap, d_outputs);
        }
        for (size_t i = 0; i < width; i++)
            d_outputs[i] *= weight;
    }
    return loss;
}

/* Returns the loss of predicting; sets that of the constraint. */
static double forward(struct learner *learner, const struct feed *feed, float *state,
                      double *constraint)
{
    const struct network *network = &learner->predictor->network;
    const size_t rows = feed->window.steps * feed->window.lanes;
    const float *outputs = network_forward(network, learner->parameters, &feed->window, feed->input,
                                           state, learner->tape);
    *constraint = mixture_constrain(&network->front, &learner->recipe->constraint, rows,
                                    feed->weights, learner->tape, learner->d_tape);
    return learner_loss(learner->predictor, feed, outputs,
                        network_output(network, rows, learner->d_tape));
}

/* NaN if it diverges. */
static double train(struct learner *learner)
{
    const struct recipe *recipe = learner->recipe;
    double sum = 0;
    for (size_t i = 0; i < learner->updates; i++) {
        const struct feed *feed = feeder_next(learner->training);
        double constraint;
        sum += forward(learner, feed, learner->training_state, &constraint);
        sum += constraint;
        network_backward(&learner->predictor->network, learner->parameters, &feed->window,
                         feed->input, learner->tape, learner->d_tape, learner->gradient);
        const double done =
            (double)learner->optimiser.updates / (double)(learner->updates * recipe->epochs);
        if (!adamw_update(&learner->optimiser, recipe->rate * one_cycle(done), learner->parameters,
                          learner->gradient))
            return NAN;
    }
    return sum / (double)learner->updates;
}

/* Over the same lives each time, and in a large fleet over only some. */
static double validate(struct learner *learner)
{
    const struct recipe *recipe = learner->recipe;
    double sum = 0, total = 0;
    feeder_start(learner->validation, NULL, 0);
    const struct feed *feed;
    for (size_t i = 0; i < recipe->most_updates / 2 && (feed = feeder_next(learner->validation));
         i++) {
        double constraint, weight = 0;
        const double loss = forward(learner, feed, learner->validation_state, &constraint);
        for (size_t row = 0; row < feed->window.steps * feed->window.lanes; row++)
            weight += feed->weights[row];
        sum += weight * (loss + (recipe->stop_on_constraint ? constraint : 0));
        total += weight;
    }
    return sum / total;
}

bool learner_epoch(struct learner *learner, struct losses *losses)
{
    const unsigned mode = denormals_flush();
    losses->training = train(learner);
    losses->validation = learner->validation ? validate(learner) : NAN;
    denormals_restore(mode);
    learner->epoch++;
    const size_t count = learner->optimiser.count;
    if (!(losses->validation > learner->least_loss + learner->recipe->tolerance)) {
        learner->least_loss = fmin(learner->least_loss, losses->validation);
        learner->kept_epoch = learner->epoch;
        memcpy(learner->kept, learner->parameters, count * sizeof(float));
    }
    return isfinite(losses->training) &&
           isfinite(vector_dot(learner->parameters, learner->parameters, count));
}

size_t learner_kept_epoch(const struct learner *learner)
{
    return learner->kept_epoch;
}
