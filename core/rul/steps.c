#include "core/rul/steps.h"

/* One sensor. The newest value stays out of the sum, so that sending it again replaces it. Once its
 * step has closed, it is the one that is held. */
struct channel {
    double sum; /* of the open step's earlier good values */
    int64_t last_clock;
    float last;
    float flat_value;
    uint32_t count;
    uint32_t flat_steps : 28; /* running steps before the open one that received flat_value */
    uint32_t last_health : 3;
    uint32_t received : 1; /* in the open step */
};

#define MOST_FLAT_STEPS ((1u << 28) - 1)

struct stepper {
    struct position at; /* of the open step */
    struct position newest;
    int64_t elapsed;
    int64_t last_gap;  /* between the two newest readings */
    double age_offset; /* age less elapsed; NaN if unknown */
    uint32_t life;
    bool started;
    bool has_run;  /* a closed step of this life was running */
    bool was_off;  /* as of the last closed step */
    uint8_t phase; /* how this life came about, which shows until it runs */
    struct channel channels[];
};

size_t stepper_size(size_t sensors)
{
    return sizeof(struct stepper) + sensors * sizeof(struct channel);
}

#define LAPSE_US (DAY_US * 365 * 5)
#define LAPSE_STEPS 100

bool step_lapses(const struct step_rules *rules, int64_t from, int64_t to)
{
    return rules->clock == CLOCK_TIME && to - from > LAPSE_US &&
           (to - from) / LAPSE_STEPS > rules->step;
}

int64_t step_start(const struct step_rules *rules, int64_t clock)
{
    if (rules->step == 1)
        return clock;
    const int64_t into = clock % rules->step;
    return clock - (into < 0 ? into + rules->step : into);
}

static int64_t steps_between(const struct step_rules *rules, int64_t from, int64_t to)
{
    return (step_start(rules, to) - step_start(rules, from)) / rules->step;
}

/* The index of the first event at or after a position. */
static size_t first_event_from(const struct timeline *timeline, struct position at)
{
    size_t low = 0;
    size_t high = timeline->event_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (position_compare(timeline->events[middle].at, at) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void channel_add(struct channel *channel, const struct step_rules *rules, size_t sensor,
                        int64_t clock, float value)
{
    if (channel->received && clock != channel->last_clock && channel->last_health == SENSOR_OK) {
        channel->sum += channel->last;
        channel->count++;
    }
    channel->received = true;
    channel->last = value;
    channel->last_clock = clock;
    if (!isfinite(value))
        channel->last_health = SENSOR_MISSING;
    else if (value < rules->minimum[sensor] || value > rules->maximum[sensor])
        channel->last_health = SENSOR_IMPOSSIBLE;
    else
        channel->last_health = SENSOR_OK;
}

/* The sensor's value in the step that starts at `start`, before stuck values are weeded out. */
static enum sensor_health channel_value(const struct channel *channel,
                                        const struct step_rules *rules, int64_t start, float *value)
{
    *value = NAN;
    if (!channel->received) {
        if (channel->last_health == SENSOR_MISSING || start - channel->last_clock > rules->hold)
            return SENSOR_MISSING;
        if (channel->last_health != SENSOR_OK)
            return channel->last_health;
        *value = channel->last;
        return SENSOR_HELD;
    }
    const bool good = channel->last_health == SENSOR_OK;
    if (channel->count == 0 && !good)
        return channel->last_health;
    *value = channel->count == 0
                 ? channel->last
                 : (float)((channel->sum + (good ? channel->last : 0)) / (channel->count + good));
    return SENSOR_OK;
}

static uint32_t channel_flat_steps(const struct channel *channel, float value)
{
    if (value != channel->flat_value)
        return 1;
    return channel->flat_steps + (channel->flat_steps < MOST_FLAT_STEPS);
}

static bool is_stuck(const struct step_rules *rules, size_t sensor, uint32_t flat_steps)
{
    return rules->stuck_steps[sensor] && flat_steps >= rules->stuck_steps[sensor];
}

static void channel_close(struct channel *channel, const struct step_rules *rules, size_t sensor,
                          bool running)
{
    if (!channel->received)
        return;
    float value;
    if (running && channel_value(channel, rules, 0, &value) == SENSOR_OK) {
        channel->flat_steps = channel_flat_steps(channel, value);
        channel->flat_value = value;
        if (is_stuck(rules, sensor, channel->flat_steps))
            channel->last_health = SENSOR_STUCK;
    }
    channel->received = false;
    channel->sum = 0;
    channel->count = 0;
}

/* Where the off rule's sensor has no value, the asset stays as it was. */
static bool is_running(const struct stepper *stepper, const struct step_rules *rules)
{
    if (!rules->off.set)
        return true;
    float value;
    channel_value(&stepper->channels[rules->off.sensor], rules,
                  step_start(rules, stepper->at.clock), &value);
    if (isnan(value))
        return !stepper->was_off;
    return rules->off.below ? value >= rules->off.threshold : value <= rules->off.threshold;
}

static void close_step(struct stepper *stepper, const struct step_rules *rules,
                       step_closing *closing, void *context)
{
    closing(context);
    const bool running = is_running(stepper, rules);
    for (size_t i = 0; i < rules->sensors; i++)
        channel_close(&stepper->channels[i], rules, i, running);
    stepper->has_run |= running;
    stepper->was_off = !running;
}

/* A silence counts as operating time unless the asset was off when it began. */
static void open_step(struct stepper *stepper, const struct step_rules *rules, int64_t start)
{
    if (!stepper->was_off)
        stepper->elapsed += steps_between(rules, stepper->at.clock, start);
    stepper->at.clock = start;
}

static bool anything_held(const struct stepper *stepper, const struct step_rules *rules,
                          int64_t start)
{
    for (size_t i = 0; i < rules->sensors; i++) {
        float value;
        if (channel_value(&stepper->channels[i], rules, start, &value) == SENSOR_HELD)
            return true;
    }
    return false;
}

/* Goes on to the step at `start`, through those between in which held values stand. */
static void advance(struct stepper *stepper, const struct step_rules *rules, int64_t start,
                    step_closing *closing, void *context)
{
    close_step(stepper, rules, closing, context);
    for (int64_t next = step_start(rules, stepper->at.clock) + rules->step;
         next < start && anything_held(stepper, rules, next); next += rules->step) {
        open_step(stepper, rules, next);
        close_step(stepper, rules, closing, context);
        if (stepper->was_off)
            break;
    }
    open_step(stepper, rules, start);
}

/* The age at the first step of a life that `renewal`, if any, began. */
static double first_age(const struct stepper *stepper, const struct step_rules *rules,
                        const struct event *renewal, struct position at)
{
    if (rules->clock == CLOCK_CYCLE)
        return (double)(at.clock - (renewal ? renewal->at.clock : 0));
    if (stepper->started && !step_lapses(rules, stepper->newest.clock, at.clock))
        return 1;
    if (!renewal)
        return NAN;
    /* Renewed before its history begins. With an off rule, how much of that time it ran is unknown.
     */
    const int64_t since = steps_between(rules, renewal->at.clock, at.clock);
    if (rules->off.set && since > 1)
        return NAN;
    return since > 1 ? (double)since : 1;
}

static void begin_life(struct stepper *stepper, const struct step_rules *rules,
                       const struct event *renewal, struct position at)
{
    if (renewal && renewal->at.run != at.run)
        renewal = NULL;
    stepper->age_offset = first_age(stepper, rules, renewal, at);
    stepper->at = (struct position){.run = at.run, .clock = step_start(rules, at.clock)};
    if (renewal && renewal->at.clock >= stepper->at.clock)
        stepper->at.clock = renewal->at.clock + 1;
    stepper->elapsed = 0;
    stepper->has_run = false;
    stepper->life += stepper->started;
    for (size_t i = 0; i < rules->sensors; i++)
        stepper->channels[i] = (struct channel){.last_health = SENSOR_MISSING};
}

/* What the events between the newest reading and the next one amount to. */
struct passage {
    const struct event *renewal; /* the last to end a life */
    const struct event *age;     /* the last age stated for the life that follows */
    enum life_phase phase;
};

static struct passage pass_events(const struct stepper *stepper, const struct timeline *timeline,
                                  struct position to)
{
    struct passage passage = {.phase = LIFE_RUNNING};
    bool ends_there = false;
    for (size_t i = stepper->started ? first_event_from(timeline, stepper->newest) : 0;
         i < timeline->event_count; i++) {
        const struct event *event = &timeline->events[i];
        const int order = position_compare(event->at, to);
        if (order > 0)
            break;
        /* An age that comes with the end of a life is that of the next. */
        ends_there |= order == 0 && event_ends_life(event->kind);
        if (event->kind == EVENT_AGE && !ends_there) {
            if (event->at.run == to.run || event->at.clock == CLOCK_AT_START)
                passage.age = event;
        } else if (event_ends_life(event->kind) && order < 0) {
            passage.renewal = event;
            if (passage.age && passage.age->at.clock != CLOCK_AT_START)
                passage.age = NULL;
            if (passage.phase != LIFE_ENDED)
                passage.phase = event->kind == EVENT_REPLACEMENT ? LIFE_RENEWED : LIFE_ENDED;
        }
    }
    return passage;
}

static void state_age(struct stepper *stepper, const struct step_rules *rules,
                      const struct event *event)
{
    const bool counted = event->at.clock != CLOCK_AT_START && !stepper->was_off;
    const int64_t since = counted ? steps_between(rules, event->at.clock, stepper->at.clock) : 0;
    stepper->age_offset = event->age + (double)(since - stepper->elapsed);
}

static void move_to(struct stepper *stepper, const struct timeline *timeline, struct position at,
                    step_closing *closing, void *context)
{
    const struct step_rules *rules = timeline->rules;
    const struct passage passage = pass_events(stepper, timeline, at);
    const bool same_run = stepper->started && at.run == stepper->newest.run;
    const int64_t start = step_start(rules, at.clock);
    if (!same_run || passage.renewal || step_lapses(rules, stepper->newest.clock, at.clock)) {
        const bool still_ended = stepper->started && !stepper->has_run &&
                                 !is_running(stepper, rules) && stepper->phase == LIFE_ENDED;
        if (stepper->started)
            close_step(stepper, rules, closing, context);
        begin_life(stepper, rules, passage.renewal, at);
        stepper->phase = still_ended ? LIFE_ENDED : passage.phase;
    } else if (start > stepper->at.clock) {
        advance(stepper, rules, start, closing, context);
    }
    if (passage.age)
        state_age(stepper, rules, passage.age);
    stepper->last_gap = same_run ? at.clock - stepper->newest.clock : 0;
    stepper->newest = at;
    stepper->started = true;
}

void stepper_feed(struct stepper *stepper, const struct timeline *timeline,
                  const struct reading *reading, step_closing *closing, void *context)
{
    const struct step_rules *rules = timeline->rules;
    if (!stepper->started || position_compare(reading->at, stepper->newest) > 0)
        move_to(stepper, timeline, reading->at, closing, context);
    for (size_t i = 0; i < rules->sensors; i++)
        if (!value_is_absent(reading->values[i]))
            channel_add(&stepper->channels[i], rules, i, reading->at.clock, reading->values[i]);
}

/* A counter that is only read now and then leaps every time. */
static bool is_wild(const struct stepper *stepper, const struct step_rules *rules,
                    struct position to)
{
    const int64_t gap = to.clock - stepper->newest.clock;
    return rules->clock == CLOCK_CYCLE && to.run == stepper->newest.run && gap > rules->max_jump &&
           gap / 4 > stepper->last_gap;
}

enum step_fit stepper_fit(const struct stepper *stepper, const struct timeline *timeline,
                          const struct reading *reading)
{
    const struct step_rules *rules = timeline->rules;
    if (!stepper->started || reading->at.run > stepper->newest.run)
        return STEP_FITS;
    if (position_compare(reading->at, stepper->at) < 0)
        return STEP_LATE;
    if (reading->at.clock > stepper->newest.clock)
        return is_wild(stepper, rules, reading->at) && !reading->released ? STEP_JUMPS : STEP_FITS;
    for (size_t i = 0; i < rules->sensors; i++) {
        const struct channel *channel = &stepper->channels[i];
        if (channel->received && reading->at.clock < channel->last_clock &&
            !value_is_absent(reading->values[i]))
            return STEP_LATE;
    }
    return STEP_FITS;
}

/* Witnesses follow closely, or keep the pace of the leap itself. */
static bool jump_continues(const struct stepper *stepper, const struct step_rules *rules,
                           const struct reading *sorted, size_t count)
{
    if (count <= STEP_JUMP_WITNESSES)
        return false;
    const int64_t leap = sorted[0].at.clock - stepper->newest.clock;
    for (size_t i = 1; i <= STEP_JUMP_WITNESSES; i++) {
        const int64_t gap = sorted[i].at.clock - sorted[i - 1].at.clock;
        const bool same_pace = gap >= leap / 2 && gap <= leap * 2;
        if (sorted[i].at.run != sorted[0].at.run || (gap > rules->max_jump && !same_pace))
            return false;
    }
    return true;
}

bool stepper_take(struct stepper *stepper, const struct timeline *timeline,
                  const struct reading *sorted, size_t count, step_closing *closing, void *context)
{
    if (stepper_fit(stepper, timeline, sorted) == STEP_JUMPS &&
        !jump_continues(stepper, timeline->rules, sorted, count))
        return false;
    stepper_feed(stepper, timeline, sorted, closing, context);
    return true;
}

bool stepper_started(const struct stepper *stepper)
{
    return stepper->started;
}

void stepper_view(const struct stepper *stepper, const struct step_rules *rules, struct step *step)
{
    step->at = stepper->at;
    step->life = stepper->life;
    step->running = is_running(stepper, rules);
    step->first = !stepper->has_run;
    step->elapsed = stepper->elapsed;
    step->age = (float)(stepper->age_offset + (double)stepper->elapsed);
    const int64_t start = step_start(rules, stepper->at.clock);
    for (size_t i = 0; i < rules->sensors; i++) {
        const struct channel *channel = &stepper->channels[i];
        step->health[i] = channel_value(channel, rules, start, &step->values[i]);
        if (step->running && step->health[i] == SENSOR_OK &&
            is_stuck(rules, i, channel_flat_steps(channel, step->values[i]))) {
            step->health[i] = SENSOR_STUCK;
            step->values[i] = NAN;
        }
    }
}

struct position stepper_newest(const struct stepper *stepper)
{
    return stepper->newest;
}

struct life_end stepper_life_end(const struct stepper *stepper, const struct timeline *timeline)
{
    const bool running = is_running(stepper, timeline->rules);
    struct life_end end = {.elapsed = stepper->elapsed - (!running && stepper->elapsed > 0)};
    for (size_t i = first_event_from(timeline, stepper->newest);
         i < timeline->event_count && timeline->events[i].at.run == stepper->at.run; i++) {
        if (!event_ends_life(timeline->events[i].kind))
            continue;
        end.event = &timeline->events[i];
        if (running)
            end.elapsed += steps_between(timeline->rules, stepper->at.clock, end.event->at.clock);
        break;
    }
    return end;
}

enum life_phase stepper_phase(const struct stepper *stepper, const struct timeline *timeline)
{
    const bool runs = stepper->has_run || is_running(stepper, timeline->rules);
    const enum life_phase own = runs ? LIFE_RUNNING : stepper->phase;
    const struct event *end = stepper_life_end(stepper, timeline).event;
    if (end && is_wild(stepper, timeline->rules, end->at))
        return own;
    const enum life_phase ahead = pass_events(stepper, timeline, POSITION_LAST).phase;
    return own == LIFE_ENDED || ahead == LIFE_RUNNING ? own : ahead;
}
