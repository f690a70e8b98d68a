#include "core/rul/recorder.h"

#include <stdlib.h>

struct recorder {
    const struct timeline *timeline;
    life_recorded *recorded;
    void *context;
    struct stepper *stepper;
    struct step step;
    struct recorded_life *current;
    bool out_of_memory;
};

void recorded_life_free(struct recorded_life *life)
{
    if (!life)
        return;
    free((void *)life->life.values);
    free((void *)life->life.age);
    free((void *)life->life.elapsed);
    free((void *)life->at);
    free(life);
}

static void recorder_free(struct recorder *recorder)
{
    recorded_life_free(recorder->current);
    free(recorder->step.values);
    free(recorder->step.health);
    free(recorder->stepper);
    free(recorder);
}

struct recorder *recorder_new(const struct timeline *timeline, life_recorded *recorded,
                              void *context)
{
    struct recorder *recorder = malloc(sizeof *recorder);
    if (!recorder)
        return NULL;
    const size_t sensors = timeline->rules->sensors;
    *recorder = (struct recorder){
        .timeline = timeline,
        .recorded = recorded,
        .context = context,
        .stepper = calloc(1, stepper_size(sensors)),
        .step = {.values = calloc(sensors, sizeof(float)), .health = calloc(sensors, 1)},
    };
    if (recorder->stepper && recorder->step.values && recorder->step.health)
        return recorder;
    recorder_free(recorder);
    return NULL;
}

/* The array at its new size, or as it was if memory ran out. */
static void *resized(struct recorder *recorder, const void *array, size_t bytes)
{
    void *moved = realloc((void *)array, bytes);
    recorder->out_of_memory |= !moved;
    return moved ? moved : (void *)array;
}

static void set_capacity(struct recorder *recorder, size_t steps)
{
    struct recorded_life *current = recorder->current;
    struct life *life = &current->life;
    const size_t sensors = recorder->timeline->rules->sensors;
    life->values = resized(recorder, life->values, steps * sensors * sizeof(float));
    life->age = resized(recorder, life->age, steps * sizeof(float));
    life->elapsed = resized(recorder, life->elapsed, steps * sizeof(int64_t));
    current->at = resized(recorder, current->at, steps * sizeof(struct position));
    current->capacity = steps;
}

static void hand_over(struct recorder *recorder)
{
    if (!recorder->current || recorder->out_of_memory)
        return;
    set_capacity(recorder, recorder->current->life.steps);
    recorder->recorded(recorder->current, recorder->context);
    recorder->current = NULL;
}

static void append(struct recorder *recorder, const struct step *step)
{
    if (!recorder->current)
        recorder->current = calloc(1, sizeof *recorder->current);
    struct recorded_life *current = recorder->current;
    if (!current) {
        recorder->out_of_memory = true;
        return;
    }
    struct life *life = &current->life;
    if (life->steps == current->capacity)
        set_capacity(recorder, current->capacity * 2 + 64);
    if (recorder->out_of_memory)
        return;
    const size_t sensors = recorder->timeline->rules->sensors;
    memcpy((float *)life->values + life->steps * sensors, step->values, sensors * sizeof(float));
    ((float *)life->age)[life->steps] = step->age;
    ((int64_t *)life->elapsed)[life->steps] = step->elapsed;
    ((struct position *)current->at)[life->steps] = step->at;
    current->number = step->life;
    life->steps++;
}

/* A life that ends in a lapse, after its step at `last`, is most likely misdated. */
static void drop_if_lapsed(struct recorder *recorder, int64_t last)
{
    const struct recorded_life *life = recorder->current;
    const int64_t end = (life->ended ? life->ending.at : recorder->step.at).clock;
    if (!step_lapses(recorder->timeline->rules, last, end))
        return;
    recorded_life_free(recorder->current);
    recorder->current = NULL;
}

static void record_step(void *context)
{
    struct recorder *recorder = context;
    const int64_t before = recorder->step.at.clock;
    stepper_view(recorder->stepper, recorder->timeline->rules, &recorder->step);
    if (recorder->current && recorder->current->number != recorder->step.life) {
        drop_if_lapsed(recorder, before);
        hand_over(recorder);
    }
    if (recorder->step.running && !recorder->out_of_memory)
        append(recorder, &recorder->step);
    struct recorded_life *current = recorder->current;
    if (!current)
        return;
    const struct life_end end = stepper_life_end(recorder->stepper, recorder->timeline);
    current->life.end = end.elapsed;
    current->life.failed = end.event && end.event->kind == EVENT_FAILURE;
    current->ended = end.event != NULL;
    if (end.event)
        current->ending = *end.event;
}

bool recorder_take(struct recorder *recorder, const struct reading *sorted, size_t count)
{
    return stepper_take(recorder->stepper, recorder->timeline, sorted, count, record_step,
                        recorder);
}

bool recorder_finish(struct recorder *recorder)
{
    if (stepper_started(recorder->stepper))
        record_step(recorder);
    hand_over(recorder);
    const bool whole = !recorder->out_of_memory;
    recorder_free(recorder);
    return whole;
}
