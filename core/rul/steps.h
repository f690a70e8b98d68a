/* The causal resampler: one asset's sorted readings and events become the model's steps.
 *
 * Training, offline prediction, serving and replay all go through it. A stepper always has one
 * open step, which takes values until a later reading closes it. Its whole state is one flat block
 * without pointers, so a checkpoint is a copy of its bytes; all zeros is an asset with no history.
 */
#pragma once

#include "core/rul/reading.h"

struct step_rules {
    enum clock_kind clock;
    size_t sensors;
    int64_t step;     /* in clock units: 1 on a cycle clock */
    int64_t hold;     /* how long a value stands in for absent ones, in clock units */
    int64_t max_jump; /* a longer leap of the cycle counter needs readings that continue from it */
    struct off_rule {
        bool set;
        bool below; /* off below the threshold; otherwise above it */
        size_t sensor;
        float threshold;
    } off;
    const float *minimum, *maximum; /* [sensors] what is physically possible */
    const uint32_t *stuck_steps;    /* [sensors] flat for this many steps is stuck; 0 is never */
};

/* What a stepper walks through. Events are sorted by position, then by kind. */
struct timeline {
    const struct step_rules *rules;
    const struct event *events;
    size_t event_count;
};

enum sensor_health {
    SENSOR_OK,
    SENSOR_HELD,
    SENSOR_MISSING,
    SENSOR_STUCK,
    SENSOR_IMPOSSIBLE,
};

struct step {
    struct position at; /* its cycle, or its interval's start; just after an event that splits it */
    uint32_t life;      /* counts from 0 */
    bool running;       /* false while the off rule holds: the model does not advance */
    bool first;         /* no running step of this life came before: state starts afresh */
    float age;          /* as in struct life */
    int64_t elapsed;    /* as in struct life */
    float *values;      /* [sensors] NaN unless the sensor is ok or held */
    uint8_t *health;    /* [sensors] enum sensor_health */
};

/* How the life of the open step ends, as far as the events tell. */
struct life_end {
    const struct event *event; /* NULL while none has ended it */
    int64_t elapsed;           /* struct life's `end` */
};

struct stepper;

size_t stepper_size(size_t sensors);

enum step_fit {
    STEP_FITS,  /* the reading belongs to the open step or a later one */
    STEP_LATE,  /* it changes what has been consumed: replay from before it */
    STEP_JUMPS, /* the counter leaps: it depends on the readings that follow */
};

enum step_fit stepper_fit(const struct stepper *stepper, const struct timeline *timeline,
                          const struct reading *reading);

/* Called just before the open step closes, while stepper_view still shows it. */
typedef void step_closing(void *context);

/* Takes a reading that fits, closing as many steps as lie before it. */
void stepper_feed(struct stepper *stepper, const struct timeline *timeline,
                  const struct reading *reading, step_closing *closing, void *context);

/* Feeds the first of `count` sorted readings, unless it is a jump that the next
 * STEP_JUMP_WITNESSES do not continue from. Returns false if it is set aside for that. */
#define STEP_JUMP_WITNESSES 2
bool stepper_take(struct stepper *stepper, const struct timeline *timeline,
                  const struct reading *sorted, size_t count, step_closing *closing, void *context);

bool stepper_started(const struct stepper *stepper);

/* The rest need a stepper that has started. */

/* Describes the open step. The caller points `values` and `health` at room for them. */
void stepper_view(const struct stepper *stepper, const struct step_rules *rules, struct step *step);

/* The position of the newest reading taken. */
struct position stepper_newest(const struct stepper *stepper);

struct life_end stepper_life_end(const struct stepper *stepper, const struct timeline *timeline);

enum life_phase {
    LIFE_RUNNING,
    LIFE_ENDED,   /* by a failure or retirement, with no running reading since */
    LIFE_RENEWED, /* by a replacement, with no running reading since */
};

/* An event that lies a wild leap of the counter ahead may be mistyped, and does not show yet. */
enum life_phase stepper_phase(const struct stepper *stepper, const struct timeline *timeline);

/* Whether the silence between two clock values is so long that nothing is known of the asset any
 * more, and a life begins anew. Most often the first is from a clock that was reset. */
bool step_lapses(const struct step_rules *rules, int64_t from, int64_t to);

/* The cycle, or the start of the interval, that holds a clock value. */
int64_t step_start(const struct step_rules *rules, int64_t clock);
