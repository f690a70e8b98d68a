/* Walks one asset's sorted readings through a stepper and keeps the lives that come out, for
 * training, scoring and offline prediction. */
#pragma once

#include "core/rul/life.h"
#include "core/rul/steps.h"

struct recorded_life {
    struct life life;
    uint32_t number;           /* among the asset's lives, from 0 */
    const struct position *at; /* [life.steps] each step's position */
    bool ended;                /* by an event, which `ending` then copies */
    struct event ending;
    size_t capacity;
};

void recorded_life_free(struct recorded_life *life);

/* Receives, and from then on owns, each life that has a running step. */
typedef void life_recorded(struct recorded_life *life, void *context);

struct recorder;

/* The timeline must outlive the recorder. NULL if memory ran out. */
struct recorder *recorder_new(const struct timeline *timeline, life_recorded *recorded,
                              void *context);

/* As stepper_take: false if the first of the readings is set aside as a jump. */
bool recorder_take(struct recorder *recorder, const struct reading *sorted, size_t count);

/* Hands over the last life and frees the recorder. False if memory ran out on the way. */
bool recorder_finish(struct recorder *recorder);
