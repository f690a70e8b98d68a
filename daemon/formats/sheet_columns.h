/* Finds a sheet's columns: by the name that a user gave, or by the names that tools give them. */
#pragma once

#include "daemon/formats/schema.h"
#include "daemon/formats/sheet.h"

/* Each is a list of column keys, the likeliest first, with a space before and after each. */
#define USUAL_ASSET                                                                                \
    " asset assetid assetname machine machineid machinename equipment equipmentid device "         \
    "deviceid "                                                                                    \
    "engine engineid engineno unitnumber unitnr unitno unitid unit "
#define USUAL_TIME                                                                                 \
    " time timestamp datetime timestring timeutc timestamputc ts zeitstempel uhrzeit zeit "
#define USUAL_DATE " date datum "
#define USUAL_CYCLE " cycle cycles timeincycles timecycles cyclenumber "
#define USUAL_RUN " run "

gboolean column_is_usual(const struct column *column, const char *usual);

/* Whether `name`, which may be NULL, is the column's, in any letter case, with or without a unit.
 */
gboolean column_is_named(const struct column *column, const char *name);

/* The column of that name, or of that number from 1; or NO_COLUMN. */
int sheet_find(const struct sheet *sheet, const char *name);

/* Finds the column `stated`, which must exist; or if that is NULL, one of the `usual` that is not
 * among the sensors of `schema`, which may be NULL; or else NO_COLUMN. */
gboolean sheet_find_role(const struct sheet *sheet, const char *stated, const char *usual,
                         const struct schema *schema, int *column, GError **error);

/* Finds the times, and the dates if they stand apart. Either may be NO_COLUMN. It also sets the
 * sheet's parts of a split time, and the zone that the header states. */
gboolean sheet_find_time(struct sheet *sheet, const char *stated_time, const char *stated_date,
                         const struct schema *schema, int *time, int *date, GError **error);

/* Fails with the problem, the headers that there are, and the remedy. */
gboolean sheet_fail_lacking(const struct sheet *sheet, const char *problem, const char *remedy,
                            GError **error);

/* Sets the conditions, each COLUMN=VALUE, that sheet_row_is_wanted tests. One column may have
 * several values. If `matched` is NULL every column must exist; otherwise matched[i] is set for
 * the conditions whose columns do, and at least one must. */
gboolean sheet_set_filter(struct sheet *sheet, char *const conditions[], gboolean matched[],
                          GError **error);
gboolean sheet_filters_by(const struct sheet *sheet, int column);
gboolean sheet_row_is_wanted(const struct sheet *sheet);
