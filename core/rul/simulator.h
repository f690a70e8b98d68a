/* A simulated fleet of centrifugal pumps, for the demo and the tests. No real machine is behind it.
 *
 * A pump moves between operating conditions, which set the level of every sensor. Wear grows
 * exponentially through a life of random length and pushes the drifting sensors away from that
 * level, under noise. A life ends in a failure or, for a share of lives, in a replacement before
 * it. The same seed and number give the same asset, whatever the size of its fleet. */
#pragma once

#include "core/nn/random.h"
#include "core/rul/reading.h"

#define SIMULATOR_SENSORS 10
#define SIMULATOR_MOST_CONDITIONS 6
#define SIMULATOR_SHORTEST_LIFE 10

struct simulated_sensor {
    const char *name, *unit;
    float idle, full; /* a new pump's level at no load and at full load */
    float throttled;  /* added while the discharge valve is partly shut */
    float noise;      /* standard deviation */
    float worn;       /* added at failure, if the sensor drifts */
};

extern const struct simulated_sensor simulated_sensors[SIMULATOR_SENSORS];

struct simulation {
    uint64_t seed;
    size_t conditions; /* 1 to SIMULATOR_MOST_CONDITIONS */
    double mean_life;  /* in steps, from SIMULATOR_SHORTEST_LIFE */
    double preventive; /* the share of lives that end in a replacement */
    bool drifts[SIMULATOR_SENSORS];
};

/* Three conditions and lives of about 150 steps, a fifth of them replaced early. Vibration, bearing
 * temperature and discharge pressure drift. */
struct simulation simulation_default(void);

struct simulated_asset {
    struct random random;
    int64_t age;         /* steps taken in this life */
    int64_t failure_age; /* when it would fail */
    int64_t last_age;    /* when it ends: at that age, or before it in a replacement */
    size_t condition;
    float curvature; /* of wear over this life */
    float severity;  /* how far its sensors have drifted at failure, about 1 */
    float bias[SIMULATOR_SENSORS];
};

struct simulated_step {
    float values[SIMULATOR_SENSORS];
    size_t condition;
    int64_t rul; /* the truth, in steps: 0 where it fails */
    bool ends;   /* the life ends with this step, in `ending`; the next step is a new pump's */
    enum event_kind ending;
};

/* A new pump, before its first step. */
struct simulated_asset simulator_asset(const struct simulation *simulation, uint64_t number);

struct simulated_step simulator_step(const struct simulation *simulation,
                                     struct simulated_asset *asset);
