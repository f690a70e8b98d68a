#include "core/rul/simulator.h"

#define LIFE_SPREAD 0.25       /* the standard deviation of a life's logarithm */
#define CONDITION_CHANGES 0.15 /* the chance, at each step, of drawing a condition anew */
#define BIAS_IN_NOISES 0.4     /* how far one pump's sensors sit from another's */

const struct simulated_sensor simulated_sensors[SIMULATOR_SENSORS] = {
    {"speed", "rpm", 900, 2950, 0, 6, -50},
    {"flow", "m³/h", 40, 220, -45, 1.2f, -10},
    {"suction_pressure", "bar", 2.4f, 1.5f, 0.3f, 0.015f, -0.12f},
    {"discharge_pressure", "bar", 3, 11, 1.8f, 0.06f, -0.45f},
    {"motor_current", "A", 22, 96, -12, 0.5f, 4},
    {"vibration", "mm/s", 0.9f, 3.4f, 0.7f, 0.09f, 1.0f},
    {"bearing_temperature", "°C", 38, 72, 4, 0.6f, 5.5f},
    {"winding_temperature", "°C", 45, 105, -7, 0.8f, 6.5f},
    {"oil_pressure", "bar", 1.6f, 3.2f, 0, 0.02f, -0.16f},
    {"seal_temperature", "°C", 30, 54, 6, 0.4f, 3.2f},
};

static const struct condition {
    float load;
    bool throttled;
} conditions[SIMULATOR_MOST_CONDITIONS] = {
    {1, false}, {0.3f, false}, {0.7f, true}, {0.6f, false}, {1, true}, {0.25f, true},
};

struct simulation simulation_default(void)
{
    return (struct simulation){
        .seed = 1,
        .conditions = 3,
        .mean_life = 150,
        .preventive = 0.2,
        .drifts = {[3] = true, [5] = true, [6] = true},
    };
}

static double between(struct random *random, double low, double high)
{
    return low + (high - low) * random_uniform(random);
}

static void renew(const struct simulation *simulation, struct simulated_asset *asset)
{
    struct random *random = &asset->random;
    const double stretch = exp(LIFE_SPREAD * (random_normal(random) - LIFE_SPREAD / 2));
    asset->age = 0;
    asset->failure_age = llround(fmax(simulation->mean_life * stretch, 4));
    const double replaced_at = between(random, 0.5, 0.95) * (double)asset->failure_age;
    const bool replaced = random_uniform(random) < simulation->preventive;
    asset->last_age = replaced ? (int64_t)replaced_at : asset->failure_age;
    asset->curvature = (float)between(random, 2.8, 4);
    asset->severity = (float)between(random, 0.93, 1.07);
    for (size_t i = 0; i < SIMULATOR_SENSORS; i++)
        asset->bias[i] = (float)BIAS_IN_NOISES * random_normal(random);
}

struct simulated_asset simulator_asset(const struct simulation *simulation, uint64_t number)
{
    struct random fleet = {simulation->seed};
    struct random own = {random_bits(&fleet) + number};
    struct simulated_asset asset = {.random = {random_bits(&own)}};
    renew(simulation, &asset);
    return asset;
}

struct simulated_step simulator_step(const struct simulation *simulation,
                                     struct simulated_asset *asset)
{
    struct random *random = &asset->random;
    if (asset->age == asset->last_age)
        renew(simulation, asset);
    if (asset->age++ == 0 || random_uniform(random) < CONDITION_CHANGES)
        asset->condition = random_below(random, simulation->conditions);

    struct simulated_step step = {
        .condition = asset->condition,
        .rul = asset->failure_age - asset->age,
        .ends = asset->age == asset->last_age,
        .ending = asset->last_age == asset->failure_age ? EVENT_FAILURE : EVENT_REPLACEMENT,
    };
    const struct condition *condition = &conditions[asset->condition];
    const float spent = (float)asset->age / (float)asset->failure_age;
    const float wear =
        asset->severity * expm1f(asset->curvature * spent) / expm1f(asset->curvature);
    for (size_t i = 0; i < SIMULATOR_SENSORS; i++) {
        const struct simulated_sensor *sensor = &simulated_sensors[i];
        step.values[i] = sensor->idle + (sensor->full - sensor->idle) * condition->load +
                         (condition->throttled ? sensor->throttled : 0) +
                         (simulation->drifts[i] ? sensor->worn * wear : 0) +
                         sensor->noise * (asset->bias[i] + random_normal(random));
    }
    return step;
}
