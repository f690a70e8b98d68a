/* Readings and events: the stored facts from which every prediction follows. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __FAST_MATH__
#error "NaN marks missing values, and -ffast-math assumes that there is none"
#endif

/* A clock value is a cycle count, or microseconds since 1970-01-01T00:00:00Z. */
enum clock_kind {
    CLOCK_CYCLE,
    CLOCK_TIME,
};

#define MICROSECONDS_PER_SECOND INT64_C(1000000)
#define DAY_SECONDS 86400
#define DAY_US (DAY_SECONDS * MICROSECONDS_PER_SECOND)

/* A place in an asset's history. Runs count the restarts of a cycle counter from 0; on a time
 * clock the run is always 0. */
struct position {
    int64_t clock;
    uint32_t run;
};

#define POSITION_FIRST ((struct position){.clock = INT64_MIN})
#define POSITION_LAST ((struct position){.clock = INT64_MAX, .run = UINT32_MAX})

/* In a reading or event that has not been stored yet: the sender did not say. */
#define RUN_UNSTATED UINT32_MAX

static inline int position_compare(struct position a, struct position b)
{
    if (a.run != b.run)
        return a.run < b.run ? -1 : 1;
    return (a.clock > b.clock) - (a.clock < b.clock);
}

static inline struct position position_after(struct position at)
{
    return (struct position){.clock = at.clock + 1, .run = at.run};
}

/* A value is a finite number, bad (NAN), or absent (a NaN with these bits). */
#define VALUE_ABSENT_BITS UINT32_C(0xffffffff)

static inline float value_absent(void)
{
    const uint32_t bits = VALUE_ABSENT_BITS;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline bool value_is_absent(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits == VALUE_ABSENT_BITS;
}

/* Writing the same position again replaces the values that the newer reading has. */
static inline void values_merge(float *stored, const float *newer, size_t sensors)
{
    for (size_t i = 0; i < sensors; i++)
        if (!value_is_absent(newer[i]))
            stored[i] = newer[i];
}

struct reading {
    struct position at;
    const float *values; /* [sensors] */
    bool released;       /* someone vouched for it, so it is never set aside as a jump */
};

/* At one position, events apply in this order. */
enum event_kind {
    EVENT_FAILURE,
    EVENT_RETIRED,
    EVENT_REPLACEMENT,
    EVENT_AGE,
    EVENT_NOTE,
};

/* The clock value of an EVENT_AGE that holds at the asset's first reading. */
#define CLOCK_AT_START INT64_MIN

struct event {
    struct position at;
    enum event_kind kind;
    double age; /* EVENT_AGE: the age at that position, in steps */
};

static inline bool event_ends_life(enum event_kind kind)
{
    return kind <= EVENT_REPLACEMENT;
}
