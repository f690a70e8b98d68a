/* A trained RUL model: the regimes, the ensemble of networks that share them, and the calibration.
 * This is the one forward pass, for serving, replay, explanations and validation. It only reads
 * the predictor, so threads share one, each with a scratch of its own. */
#pragma once

#include "core/rul/calibration.h"
#include "core/rul/features.h"
#include "core/rul/network.h"

#define MOST_MEMBERS 16

struct predictor {
    /* The paper's way: the network reads the sensors as they are, has its own gate, and gives one
     * number. Otherwise it reads features.h and gives distribution.h. */
    bool plain;
    struct regimes regimes;
    struct timescales spans;
    struct network_shape shape;
    size_t members;
    float scale; /* the RUL, in steps, that is 1 to the network */
    float cap;   /* in steps; may be infinite */
    struct calibration calibration;
    bool calibrated;     /* otherwise it gives no bounds */
    float healthy_lower; /* the mean lower bound, in steps, with half a life left; 0 if unknown */

    struct network network;
    float *parameters; /* [members, network.parameter_count] */
};

/* Needs `regimes.sensors`. These two are false if memory runs out; clear the predictor anyway. */
bool predictor_allocate_regimes(struct predictor *predictor);

/* Needs `plain`, `shape`, `members` and `regimes.count`. */
void predictor_lay_out(struct predictor *predictor);
bool predictor_allocate_members(struct predictor *predictor);

void predictor_clear(struct predictor *predictor);

/* A view of one member as a predictor of its own. Do not clear it. */
struct predictor predictor_member(const struct predictor *predictor, size_t member);

/* How many regimes the gate that mixes the experts has. */
size_t predictor_regimes(const struct predictor *predictor);

/* A life's state: only floats, and all zeros at its start. */
struct life_state {
    float phase;  /* steps since the last tick */
    float rest[]; /* the memory, the smoother if the stride is above 1, each member's LSTM state */
};

size_t predictor_state_floats(const struct predictor *predictor);
size_t predictor_scratch_floats(const struct predictor *predictor);

struct model_step {
    const float *values; /* [sensors] in engineering units; NaN is missing */
    float age;           /* in steps; NaN is unknown */
    int64_t elapsed;     /* as in struct life: it tells the model of gaps */
    const float *before; /* the state before this step */
    float *after;        /* receives the state after it; may be `before` */
    struct prediction *prediction;
};

/* Advances `count` independent lives by one step each. */
void predictor_advance(const struct predictor *predictor, const struct model_step *steps,
                       size_t count, float *scratch);

/* One step of a life, which advances `state` in place. */
struct model_step predictor_step_of(const struct predictor *predictor, const struct life *life,
                                    size_t step, float *state, struct prediction *prediction);

/* Runs a life from its start. state: [predictor_state_floats]. Sets predictions [steps] and, before
 * calibration, laws [steps]; either may be NULL. */
void predictor_replay(const struct predictor *predictor, const struct life *life, float *state,
                      float *scratch, struct prediction *predictions, struct distribution *laws);

/* posterior: [predictor_regimes]. Returns the most probable one. */
size_t predictor_gate(const struct predictor *predictor, const float *values, float *scratch,
                      float *posterior);

/* The part of a step that training does once for all epochs: sets `posterior` to that of
 * `regimes`, and `standard` [sensors] to what a tick would take. Returns the likeliest of them. */
size_t predictor_sense(const struct predictor *predictor, const float *values, float *smoother,
                       float posterior[MOST_REGIMES], float *standard);

/* Makes a state remember one sensor as having been healthy all along. */
void predictor_heal(const struct predictor *predictor, float *state, size_t sensor);
