#include "core/rul/feeder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PHASES 4 /* that a track keeps of a long stride */
#define SORTED_BATCHES 8
/* Of a long life's ticks before it comes within reach, only so many are played, in runs. */
#define MOST_HEALTHY_TICKS 512
#define RUN_TICKS 64
#define LEVEL_TICKS 30

static size_t spacing_for(size_t stride)
{
    return stride < 2 * PHASES ? 1 : stride / PHASES;
}

size_t track_stride(size_t stride)
{
    return stride < 2 * PHASES ? stride : stride / PHASES * PHASES;
}

bool track_record(struct track *track, const struct predictor *predictor, const struct life *life)
{
    const size_t sensors = predictor->regimes.sensors, width = sensors + predictor->regimes.count;
    const size_t spacing = spacing_for(predictor->spans.stride);
    *track = (struct track){life, (life->steps + spacing - 1) / spacing, spacing, NULL};
    track->values = calloc(track->rows * width + 2 * sensors, sizeof(float));
    for (size_t step = 0; track->values && step < life->steps; step++) {
        float posterior[MOST_REGIMES], *row = track->values + step / spacing * width;
        predictor_sense(predictor, life->values + step * sensors,
                        track->values + track->rows * width, posterior, row);
        memcpy(row + sensors, posterior, (width - sensors) * sizeof *row);
    }
    return track->values != NULL;
}

struct span {
    size_t from, to;
};

/* One pass over a life. Positions are rows of its track. */
struct lane {
    const struct track *track; /* NULL between lives */
    double row, pace;          /* a tick moves on by `pace` rows */
    const struct track *other; /* blended in, at the same share of its rows; or NULL */
    float share;               /* of the other */
    float warp;                /* by which time is stretched */
    size_t healthy_rows;       /* before the life comes within reach */
    size_t thinning;           /* one in so many runs of those is played */
    bool age_unknown;
    size_t dead_sensor; /* or SIZE_MAX */
    bool dead_betters;  /* so are all that show more wear */
    float dropouts;     /* the share of values that go missing */
    struct span dead, blackout, gap;
    struct memory *memory;
    float *offsets; /* [sensors] */
};

struct feeder {
    const struct predictor *predictor;
    const struct recipe *recipe;
    const struct hardships *hardships;
    const struct track *const *tracks;
    size_t count, dealt;
    size_t *order; /* [count] */
    size_t hop;    /* rows of a track in a tick */
    struct random random;
    struct feed feed;
    bool *fresh;
    float *floats, *values, *noise;
    float *biases; /* [sensors] the unit of the hardships' offset */
    struct lane lanes[];
};

/* How far the lives differ in each sensor's level at their start. One that mostly repeats
 * itself is a setting, and has no bias. */
static void measure_biases(struct feeder *feeder)
{
    const struct regimes *regimes = &feeder->predictor->regimes;
    const size_t width = regimes->sensors + regimes->count;
    double failures = 1;
    for (size_t i = 0; i < feeder->count; i++)
        failures += feeder->tracks[i]->life->failed;
    for (size_t sensor = 0; sensor < regimes->sensors; sensor++) {
        struct moments levels = {0};
        size_t steps = 0, repeats = 0;
        for (size_t i = 0; i < feeder->count; i++) {
            const struct track *track = feeder->tracks[i];
            struct moments level = {0};
            for (size_t row = 0; row < track->rows && row < LEVEL_TICKS * feeder->hop; row++)
                if (!isnan(track->values[row * width + sensor]))
                    moments_add(&level, track->values[row * width + sensor]);
            const float *raw = track->life->values + sensor;
            for (size_t step = 1; step < track->life->steps && step < LEVEL_TICKS; step++, steps++)
                repeats += raw[step * regimes->sensors] == raw[(step - 1) * regimes->sensors];
            if (level.count > 0)
                moments_add(&levels, level.mean);
        }
        feeder->biases[sensor] =
            repeats > steps / 2 ? 0 : (float)(moments_deviation(&levels) / sqrt(failures));
    }
}

struct feeder *feeder_new(const struct predictor *predictor, const struct recipe *recipe,
                          const struct track *const *tracks, size_t count)
{
    struct feeder *feeder = calloc(1, sizeof *feeder + recipe->lanes * sizeof(struct lane));
    if (!feeder)
        return NULL;
    const size_t rows = recipe->lanes * recipe->window, sensors = predictor->regimes.sensors;
    const size_t inputs = predictor->network.front.inputs;
    const size_t lane_floats = sensors + memory_floats(&predictor->regimes);
    *feeder = (struct feeder){
        .predictor = predictor,
        .recipe = recipe,
        .tracks = tracks,
        .count = count,
        .order = calloc(count, sizeof(size_t)),
        .hop = predictor->spans.stride / tracks[0]->spacing,
        .feed.targets = calloc(rows, sizeof(struct target)),
        .fresh = calloc(rows, sizeof(bool)),
        .floats =
            calloc(rows * (inputs + 1) + 3 * sensors + MOST_REGIMES + recipe->lanes * lane_floats,
                   sizeof(float)),
    };
    if (!feeder->order || !feeder->feed.targets || !feeder->fresh || !feeder->floats) {
        feeder_free(feeder);
        return NULL;
    }
    feeder->feed.window = (struct window){.lanes = recipe->lanes, .fresh = feeder->fresh};
    feeder->feed.input = feeder->floats;
    feeder->feed.weights = feeder->feed.input + rows * inputs;
    feeder->values = feeder->feed.weights + rows;
    feeder->noise = feeder->values + sensors + MOST_REGIMES;
    feeder->biases = feeder->noise + sensors;
    measure_biases(feeder);
    for (size_t i = 0; i < recipe->lanes; i++) {
        feeder->lanes[i].offsets = feeder->biases + sensors + i * lane_floats;
        feeder->lanes[i].memory = (struct memory *)(feeder->lanes[i].offsets + sensors);
    }
    return feeder;
}

void feeder_free(struct feeder *feeder)
{
    if (!feeder)
        return;
    free(feeder->order);
    free(feeder->feed.targets);
    free(feeder->fresh);
    free(feeder->floats);
    free(feeder);
}

/* Whole lives are padded to the longest in their batch, so those of like length go together. */
static void shuffle(struct feeder *feeder)
{
    size_t *order = feeder->order;
    random_order(&feeder->random, order, feeder->count);
    feeder->dealt = 0;
    const size_t group = SORTED_BATCHES * feeder->recipe->lanes;
    for (size_t i = 1; feeder->recipe->whole_lives && i < feeder->count; i++)
        for (size_t at = i;
             at % group && feeder->tracks[order[at]]->rows < feeder->tracks[order[at - 1]]->rows;
             at--) {
            const size_t moved = order[at];
            order[at] = order[at - 1];
            order[at - 1] = moved;
        }
}

void feeder_start(struct feeder *feeder, const struct hardships *hardships, uint64_t seed)
{
    feeder->hardships = hardships;
    feeder->random.state = seed;
    for (size_t i = 0; i < feeder->recipe->lanes; i++)
        feeder->lanes[i].track = NULL;
    shuffle(feeder);
}

static size_t healthy_rows(const struct feeder *feeder, const struct track *track)
{
    const double reach = 2.0 * feeder->predictor->cap / (double)track->spacing;
    return feeder->recipe->whole_lives ? 0 : (size_t)fmax((double)track->rows - reach, 0);
}

static size_t thinning(const struct feeder *feeder, const struct track *track)
{
    return healthy_rows(feeder, track) / feeder->hop / MOST_HEALTHY_TICKS + 1;
}

size_t feeder_batches(const struct feeder *feeder)
{
    size_t rows = 0;
    for (size_t i = 0; i < feeder->count; i++) {
        const struct track *track = feeder->tracks[i];
        const size_t healthy = healthy_rows(feeder, track);
        rows += track->rows - healthy + healthy / thinning(feeder, track);
    }
    const struct recipe *recipe = feeder->recipe;
    const size_t filled = rows / feeder->hop / (recipe->lanes * recipe->window) + 1;
    const size_t whole = recipe->whole_lives ? feeder->count / recipe->lanes : 0;
    return whole > filled ? whole : filled;
}

static bool happens(struct feeder *feeder, float chance)
{
    return random_uniform(&feeder->random) < chance;
}

/* With that chance, a span from anywhere in the track, and up to a share of a typical life long. */
static struct span draw_span(struct feeder *feeder, const struct track *track, float chance,
                             double longest)
{
    if (!happens(feeder, chance))
        return (struct span){0};
    const size_t from = random_below(&feeder->random, track->rows);
    const double length = random_uniform(&feeder->random) * longest *
                          feeder->predictor->spans.typical / (double)track->spacing;
    return (struct span){from, from + (size_t)length};
}

static void draw_hardships(struct feeder *feeder, struct lane *lane)
{
    const struct hardships *chances = feeder->hardships;
    const struct track *track = lane->track;
    const size_t sensors = feeder->predictor->regimes.sensors;
    struct random *random = &feeder->random;
    const bool late = happens(feeder, chances->late_start);
    lane->row = random_uniform(random) * (late ? (double)track->rows : lane->row + 1);
    lane->age_unknown = happens(feeder, chances->unknown_age);
    if (happens(feeder, chances->dead_sensor)) {
        lane->dead_sensor = random_below(random, sensors);
        lane->dead_betters = happens(feeder, chances->dead_betters);
        lane->dead =
            (struct span){happens(feeder, 0.5F) ? 0 : random_below(random, track->rows), SIZE_MAX};
    }
    if (happens(feeder, chances->dropouts))
        lane->dropouts = (float)(0.5 * pow(random_uniform(random), 2));
    lane->blackout = draw_span(feeder, track, chances->blackout, 1);
    lane->gap = draw_span(feeder, track, chances->gap, 0.4);
    lane->warp = expf(chances->warp * (float)random_normal(random));
    const struct track *other = feeder->tracks[random_below(random, feeder->count)];
    if (happens(feeder, chances->blend) && track->life->failed && other->life->failed) {
        lane->other = other;
        lane->share = (float)random_uniform(random) / 2;
    }
    lane->pace /= lane->warp * (1 + lane->share * ((double)other->rows / (double)track->rows - 1));
    for (size_t i = 0; i < sensors; i++)
        lane->offsets[i] = chances->offset * feeder->biases[i] * (float)random_normal(random);
}

/* Gives a lane the next life, if there is one. */
static bool deal(struct feeder *feeder, struct lane *lane)
{
    if (feeder->dealt == feeder->count) {
        if (!feeder->hardships)
            return false;
        shuffle(feeder);
    }
    const struct track *track = feeder->tracks[feeder->order[feeder->dealt++]];
    *lane = (struct lane){.track = track,
                          .row = fmin((double)feeder->hop, (double)track->rows) - 1,
                          .pace = (double)feeder->hop,
                          .healthy_rows = healthy_rows(feeder, track),
                          .thinning = thinning(feeder, track),
                          .dead_sensor = SIZE_MAX,
                          .warp = 1,
                          .memory = lane->memory,
                          .offsets = lane->offsets};
    memset(lane->memory, 0, memory_floats(&feeder->predictor->regimes) * sizeof(float));
    if (feeder->hardships)
        draw_hardships(feeder, lane);
    return true;
}

static bool within(struct span span, double row)
{
    return row >= (double)span.from && row < (double)span.to;
}

static void spoil(struct feeder *feeder, const struct lane *lane, float *standard)
{
    const size_t sensors = feeder->predictor->regimes.sensors;
    random_noise(&feeder->random, feeder->noise, sensors);
    vector_add(standard, feeder->noise, feeder->hardships->noise, sensors);
    vector_add(standard, lane->offsets, 1, sensors);
    const struct sensor_profile *profiles = feeder->predictor->regimes.profiles;
    for (size_t i = 0; within(lane->dead, lane->row) && i < sensors; i++)
        if (i == lane->dead_sensor ||
            (lane->dead_betters && profiles[i].wear > profiles[lane->dead_sensor].wear))
            standard[i] = NAN;
    const float lost = within(lane->blackout, lane->row) ? 1 : lane->dropouts;
    for (size_t i = 0; lost > 0 && i < sensors; i++)
        if (happens(feeder, lost))
            standard[i] = NAN;
}

/* A lane's times, in steps. */
struct moment {
    double age, elapsed, rul;
};

/* Adds a track's part to a moment and, unless that is NULL, to `values` [width]. */
static void add_part(const struct track *track, double row, float share, double warp, size_t width,
                     struct moment *moment, float *values)
{
    const struct life *life = track->life;
    const size_t whole = row < (double)track->rows ? (size_t)row : track->rows - 1;
    const size_t after = (whole + 1) * track->spacing;
    const size_t step = (after < life->steps ? after : life->steps) - 1;
    const double since = (row - (double)whole) * (double)track->spacing;
    moment->age += share * warp * (life->age[step] + since);
    moment->elapsed += share * warp * ((double)life->elapsed[step] + since);
    moment->rul += share * warp * (double)(life->end - life->elapsed[step]);
    if (values)
        vector_add(values, track->values + whole * width, share, width);
}

static struct moment look(const struct lane *lane, size_t width, float *values)
{
    struct moment moment = {0};
    add_part(lane->track, lane->row, 1 - lane->share, lane->warp, width, &moment, values);
    if (lane->other)
        add_part(lane->other, lane->row / (double)lane->track->rows * (double)lane->other->rows,
                 lane->share, lane->warp, width, &moment, values);
    return moment;
}

static bool in_health(const struct lane *lane)
{
    return lane->row < (double)lane->healthy_rows;
}

static void move_on(struct feeder *feeder, struct lane *lane)
{
    if (lane->thinning > 1 && in_health(lane) && happens(feeder, 1.F / RUN_TICKS)) {
        const double ticks = fmin((double)(lane->thinning - 1) * RUN_TICKS,
                                  floor(((double)lane->healthy_rows - lane->row) / lane->pace));
        lane->row += ticks * lane->pace;
        memory_pass_time(lane->memory, llround(look(lane, 0, NULL).elapsed));
        lane->memory->ticks += (float)ticks - 1;
    }
    lane->row += lane->pace;
    if (within(lane->gap, lane->row))
        lane->row = (double)lane->gap.to;
    if (lane->row >= (double)lane->track->rows)
        lane->track = NULL;
}

static void play(struct feeder *feeder, struct lane *lane, size_t row)
{
    const struct predictor *predictor = feeder->predictor;
    const struct regimes *regimes = &predictor->regimes;
    const size_t width = regimes->sensors + regimes->count;
    float *values = memset(feeder->values, 0, width * sizeof *values);
    const struct moment moment = look(lane, width, values);
    float *input = feeder->feed.input + row * predictor->network.front.inputs;
    if (predictor->plain) {
        memcpy(input, values, regimes->sensors * sizeof *input);
    } else {
        if (feeder->hardships)
            spoil(feeder, lane, values);
        const struct tick tick = {values, values + regimes->sensors,
                                  lane->age_unknown ? NAN : (float)moment.age,
                                  llround(moment.elapsed)};
        features_make(regimes, &predictor->spans, &tick, lane->memory, input);
    }
    feeder->feed.targets[row] =
        (struct target){(float)moment.rul / predictor->scale, !lane->track->life->failed};
    feeder->feed.weights[row] = in_health(lane) ? (float)lane->thinning : 1;
    move_on(feeder, lane);
}

static bool any_playing(const struct feeder *feeder)
{
    for (size_t i = 0; i < feeder->recipe->lanes; i++)
        if (feeder->lanes[i].track)
            return true;
    return false;
}

const struct feed *feeder_next(struct feeder *feeder)
{
    const struct recipe *recipe = feeder->recipe;
    size_t step = 0;
    for (; step < recipe->window; step++) {
        const bool dealing = !recipe->whole_lives || step == 0;
        bool *fresh = feeder->fresh + step * recipe->lanes;
        for (size_t i = 0; i < recipe->lanes; i++)
            fresh[i] = dealing && !feeder->lanes[i].track && deal(feeder, &feeder->lanes[i]);
        if (!any_playing(feeder))
            break;
        for (size_t i = 0; i < recipe->lanes; i++) {
            feeder->feed.weights[step * recipe->lanes + i] = 0;
            if (feeder->lanes[i].track)
                play(feeder, &feeder->lanes[i], step * recipe->lanes + i);
        }
    }
    feeder->feed.window.steps = step;
    return step ? &feeder->feed : NULL;
}
