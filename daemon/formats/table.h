/* The one reader of tables: CSV and its kin, wide or long, and C-MAPSS. It streams, so memory does
 * not grow with the file. Messages name the file, the line, and the option that settles the matter.
 * The path "-" is standard input. One thread uses a table at a time. */
#pragma once

#include "daemon/formats/schema.h"
#include "daemon/formats/table_options.h"

/* Reads the files through, and gives the schema that holds them all: the clock's kind, the step
 * (--step, or else the usual gap between an asset's readings), and as sensors the columns or tags
 * that hold numbers, in order of appearance, with their units. Whatever --settings states wins.
 * `paths` ends with NULL. */
struct schema *table_discover(char *const paths[], const struct table_options *options,
                              GError **error);

/* Fails if a name in --ignore matches nothing in the files. `paths` ends with NULL. */
gboolean table_check_ignored(char *const paths[], const struct table_options *options,
                             const struct schema *schema, GError **error);

/* One asset at one clock value, in file order. A line of a long table gives a row with one value,
 * so several rows may share a position. */
struct table_row {
    const char *asset;   /* a checked name */
    struct position at;  /* the run is RUN_UNSTATED without a run column, and 0 on a time clock */
    const float *values; /* [sensors] in the schema's order: finite, bad or absent */
    uint32_t line;
    double rul;    /* from a column named RUL, as written there; or NAN */
    int condition; /* the true operating condition, or -1: C-MAPSS's first setting, rounded, or the
                      whole number in --condition-column */
};

/* Sensors match by name; other columns are passed over. The options, the schema and the bytes must
 * outlive the table. */
struct table *table_open(const char *path, const struct table_options *options,
                         const struct schema *schema, GError **error);
struct table *table_open_bytes(const char *bytes, size_t size, const struct table_options *options,
                               const struct schema *schema, GError **error);
void table_free(struct table *table);

typedef struct table table_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table_auto, table_free)

/* The next row, valid until the next call. NULL at the end, or with `error` set. A table that ends
 * without having given a value is an error. */
const struct table_row *table_next(struct table *table, GError **error);

gboolean table_is_cmapss(const struct table *table);

/* The share of the file read so far, from 0 to 1. */
double table_progress(const struct table *table);

/* How the table was read so far:
 *
 *   {"layout": "wide", "asset": "machineID", "clock": "datetime", "rows": 12,
 *    "sensors": [{"name": "volt", "count": 11, "missing": 1, "minimum": 2, "maximum": 3.5,
 *                 "first": "2024-11-03T03:00:00Z", "last": "2024-11-03T08:00:00Z"}],
 *    "missing": {"Bad Input": 1}, "passed_over": ["Bias_type"]} */
json_t *table_report(const struct table *table);

/* What a user should hear of once the table is read, a line for each: what was passed over, sensors
 * without a value, words in place of numbers. Empty if nothing. Free it with g_free. */
char *table_remarks(const struct table *table);
