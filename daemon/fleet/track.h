/* One asset's state under one pipeline: its stepper, and the model's state around the open step.
 *
 * The state before the open step is kept so that the step can be computed again as its values
 * arrive; the state after it, so that closing it costs nothing. Steps are computed in waves, many
 * tracks in one pass of the model. One thread uses a track, and a wave, at a time. */
#pragma once

#include "daemon/fleet/pipeline.h"
#include "daemon/store/notes.h"

/* What a computed step says. */
struct outlook {
    struct position at;
    uint32_t life;
    float age;                    /* in steps; NaN if unknown */
    struct prediction prediction; /* while off, that of the last running step */
    float trend;                  /* how RUL has lately changed from one step to the next */
    struct streaks streaks;
    uint16_t faults; /* the model's inputs that have no value */
    bool running;
    bool predicted; /* there is a model, and this life has run */
    uint8_t phase;  /* enum life_phase */
};

struct track {
    struct pipeline *pipeline;
    GArray *events; /* struct event, sorted; never changes */
    struct stepper *stepper;
    float *before, *after;
    struct outlook now; /* of the open step, once computed */
    bool computed;
    bool queued;      /* in a wave */
    bool unlogged;    /* the open step has changed since its prediction was last issued */
    uint32_t unsaved; /* work since the last checkpoint, in readings; a step counts as several */

    /* Readings set aside as jumps, beyond the newest one taken. */
    uint32_t jumps_ahead;
    struct position first_jump;

    struct track_memory {      /* checkpoints keep this, the stepper and `before` */
        struct outlook closed; /* of the last running step to close */
        uint32_t jumps_behind;
    } memory;
};

#define TRACK_STEP_WORK 16
#define TRACK_CHECKPOINT_WORK (256 * TRACK_STEP_WORK)

/* From a checkpoint's state; or, if that is NULL or does not fit, from nothing. */
struct track *track_new(const struct pipeline *pipeline, GArray *events, GBytes *state);
void track_free(struct track *track);

typedef struct track track_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(track_auto, track_free)

struct timeline track_timeline(const struct track *track);

static inline uint32_t track_jumps(const struct track *track)
{
    return track->jumps_ahead + track->memory.jumps_behind;
}

/* Call after the stepper has taken a reading. */
void track_touch(struct track *track);

/* For the stepper's closing callback, once the step is computed. */
void track_close_step(struct track *track);

void track_checkpoint(struct track *track, struct notes *notes, uint32_t asset, uint64_t revision,
                      gboolean lasting);

/* Whether the computed step's time is long past. */
gboolean track_is_behind(const struct track *track, int64_t now_us);

/* Logs the open step's prediction, if it has one of its own. It is marked as backfill also if its
 * time is long past. */
void track_issue(struct track *track, struct notes *notes, uint32_t asset, uint32_t flags,
                 int64_t now_us);

struct wave *wave_new(const struct pipeline *pipeline, size_t capacity);
void wave_free(struct wave *wave);

typedef struct wave wave_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wave_auto, wave_free)

/* Has the track's open step computed by the next flush, which comes by itself when the wave fills.
 */
void wave_add(struct wave *wave, struct track *track);
void wave_flush(struct wave *wave);

/* Computes the track's open step now, unless that is done. */
void wave_compute(struct wave *wave, struct track *track);

/* The track's open step, valid until the wave is used again. */
const struct step *wave_view(struct wave *wave, const struct track *track);

/* NULL without a model. */
struct model_workspace *wave_workspace(struct wave *wave);
