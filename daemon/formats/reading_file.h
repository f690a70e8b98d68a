/* A file of readings in any format, a bounded piece at a time. Its name tells the format: .json,
 * .jsonl or .ndjson for JSON, .lp for line protocol, and anything else for a table. */
#pragma once

#include "daemon/formats/batch.h"
#include "daemon/formats/table_options.h"

gboolean reading_file_is_table(const char *path);

/* The arguments must outlive the file. `fleet` is the name that its lines may give. */
struct reading_file *reading_file_open(const char *path, const struct table_options *options,
                                       const char *fleet, const struct schema *schema,
                                       GError **error);
void reading_file_free(struct reading_file *file);

typedef struct reading_file reading_file_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reading_file_auto, reading_file_free)

/* Appends the next rows to `batch`, merging neighbours that give other sensors of one reading.
 * FALSE when there are no more, or with `error` set, which must not be NULL. */
gboolean reading_file_next(struct reading_file *file, struct batch *batch, GError **error);

/* As their namesakes in table.h. */
double reading_file_progress(const struct reading_file *file);
json_t *reading_file_report(const struct reading_file *file);
char *reading_file_remarks(const struct reading_file *file);
