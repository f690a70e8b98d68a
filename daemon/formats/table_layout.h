/* Private to the table reader: its state, and the part that decides what each column means. */
#pragma once

#include "daemon/formats/rising.h"
#include "daemon/formats/sheet_columns.h"
#include "daemon/formats/table.h"
#include "daemon/formats/tally.h"

/* A column of values, and whose they are. */
struct binding {
    int column;
    int quality; /* the sensor's own column of qualities, or NO_COLUMN */
    size_t sensor;
    const char *asset; /* from the tag map; NULL for the row's */
};

/* The columns with a role; each may be NO_COLUMN. */
struct roles {
    int asset, time, date, cycle, run, rul, condition, tag, value, unit, quality;
};

struct table {
    const struct table_options *options;
    const struct schema *schema; /* NULL while it is being discovered */
    struct sheet *sheet;
    json_t *map;        /* from --map, or NULL */
    json_t *tags;       /* the same, with its tags in lower case */
    GPtrArray *ignored; /* GPatternSpec, in lower case */
    char **good;        /* qualities, or NULL */
    char *asset;        /* of every row, or NULL */
    struct tally tally;

    enum clock_kind clock;
    struct roles roles;
    GArray *bindings; /* struct binding, by asset; a long table has one, which each row renews */
    size_t needed_cells;
    gboolean lacks_asset; /* why table_lay_out failed; the clock is known then */
    struct rising rising;

    size_t next_binding; /* 0 between the lines of the file */
    GHashTable *latest;  /* asset to the struct position of its latest row */
    uint64_t repeats;    /* rows at the same position as their asset's row before */
    GArray *values;      /* float */
    struct table_row row;
    gboolean garbled; /* a word began like a number */
};

/* Whether a header's cell means something to the table that is the context. */
gboolean table_knows(const struct column *column, void *context);

/* Sets the clock, roles and bindings from the sheet's header. */
gboolean table_lay_out(struct table *table, GError **error);

/* Finds the sensor and the asset that a header or tag stands for. `binding->sensor` is NO_SENSOR
 * for one that is passed over. `short_name` is the header without its unit. */
#define NO_SENSOR SIZE_MAX
gboolean table_bind(struct table *table, const char *name, const char *short_name,
                    struct binding *binding, GError **error);

/* As table_open, but the schema may be NULL. */
struct table *table_open_source(const struct source *source, const struct table_options *options,
                                const struct schema *schema, GError **error);
