/* Private to payload_read: gathers what the parsers find into an intake. */
#pragma once

#include "daemon/formats/payload.h"

#define NO_FIELD_IS_SENSOR "none of its fields is a sensor or tag of the fleet"
#define QUALITY_IS_NUMBER "its quality is a number, and tools disagree on those; send Good or Bad"

/* A value of the point at hand. */
struct point_value {
    const char *asset; /* from the fleet's tags; NULL for the point's own */
    size_t sensor;
    float value;
};

/* A line or JSON row: values of one fleet at one position. */
struct point {
    struct batch *batch;
    const char *asset; /* or NULL */
    struct position at;
    gboolean bad; /* its quality is */
    size_t ignored;
    size_t count;
    struct point_value *values; /* [count] */
    size_t capacity;
};

struct collector {
    const struct payload *payload;
    struct intake *intake;
    GHashTable *batches; /* by fleet */
    struct batch *latest;
    size_t cells;  /* rows times sensors, so far */
    size_t values; /* that are not absent */
    struct point point;
};

/* An option of the payload, or NULL. */
const char *collector_option(const struct collector *collector, const char *name);

/* Begins a point, in the payload's fleet; or else in the one `named`, which may be NULL; or else in
 * the one that the options db or bucket name. */
gboolean collector_begin(struct collector *collector, const char *named, GError **error);

/* Finds what a field's name stands for in the point's fleet: a sensor, or a tag. */
gboolean collector_resolve(const struct collector *collector, const char *name,
                           struct point_value *target);

/* The same for a tag of the point, as in sensor=vibration or id=ns=2;s=P101.VT, which gives the
 * field "value" its meaning. */
gboolean collector_resolve_tag(const struct collector *collector, const char *key, const char *text,
                               struct point_value *target);

/* Fails if the number is too large for a float. NAN is a bad value. */
gboolean collector_add_number(struct collector *collector, const struct point_value *target,
                              double number, GError **error);

/* A value that came as text: a number, true or false, a word for a bad value, or nothing. */
gboolean collector_add_text(struct collector *collector, const struct point_value *target,
                            const char *text, GError **error);

/* Gives a point without a time the time of its arrival, if that is known. */
gboolean collector_stamp(struct collector *collector, GError **error);

/* Turns the point into rows. */
gboolean collector_end(struct collector *collector, uint32_t line, GError **error);

/* Adds a row to the point's batch and gives its values; fails past LIMIT_BATCH_VALUES. */
float *collector_add_row(struct collector *collector, const char *asset, struct position at,
                         uint32_t line, GError **error);

/* Takes `cause` as the end of the line that begins at `text`. If `lenient`, that line alone is
 * rejected; otherwise, or if the payload is too large, `error` is set and the result is FALSE. */
gboolean collector_reject(struct collector *collector, gboolean lenient, uint32_t line,
                          const char *text, GError *cause, GError **error);

gboolean line_protocol_read(struct collector *collector, GError **error);
gboolean json_rows_read(struct collector *collector, GError **error);
