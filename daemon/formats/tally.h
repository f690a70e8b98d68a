/* Counts what a table gave, for its report. */
#pragma once

#include "daemon/formats/schema.h"

struct sensor_tally {
    char *name;
    char *unit; /* as the table states it, or NULL */
    uint64_t count, missing;
    float minimum, maximum;
    int64_t first, last;
};

struct tally {
    GArray *sensors;     /* struct sensor_tally */
    GHashTable *index;   /* a discovered sensor's name, in lower case, to its place from 1 */
    json_t *missing;     /* cause to count */
    json_t *passed_over; /* the names of columns and tags, as keys */
    uint64_t rows;
    uint64_t asides; /* footnotes and totals */
};

/* Starts with the schema's sensors, or with none if it is NULL. */
void tally_init(struct tally *tally, const struct schema *schema);
void tally_clear(struct tally *tally);

static inline struct sensor_tally *tally_sensor(const struct tally *tally, size_t sensor)
{
    return &g_array_index(tally->sensors, struct sensor_tally, sensor);
}

/* The place of a sensor that is being discovered, which is added if it is new. */
size_t tally_discover(struct tally *tally, const char *name);

static inline void tally_value(struct sensor_tally *sensor, float value, int64_t clock)
{
    sensor->count++;
    sensor->minimum = MIN(sensor->minimum, value);
    sensor->maximum = MAX(sensor->maximum, value);
    sensor->first = MIN(sensor->first, clock);
    sensor->last = MAX(sensor->last, clock);
}

void tally_missing(struct tally *tally, size_t sensor, const char *cause);
void tally_pass_over(struct tally *tally, const char *name);

/* The members "rows", "sensors", "missing" and "passed_over" of table_report. */
json_t *tally_to_json(const struct tally *tally, enum clock_kind clock);

char *tally_remarks(const struct tally *tally, const struct schema *schema);
