/* jansson with its sharp edges covered: documents in, documents out, and numbers that may be NaN.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Parses one document, refusing duplicate keys. A leading byte-order mark is skipped. */
json_t *json_read(const char *bytes, size_t size, GError **error);

/* Compact text; the caller frees it with g_string_free. */
GString *json_write(const json_t *value);
void json_append(GString *text, const json_t *value);

/* A measurement, with the digits that a float carries; null unless it is finite. */
json_t *json_measure(double value);

/* Fails, naming the key and those allowed, if `object` is not an object or has a key that is not
 * in the NULL-terminated `known`. `what` names the object in the message. */
gboolean json_check_keys(const json_t *object, const char *const known[], const char *what,
                         GError **error);

/* The member, or NULL if it is absent or null. */
const json_t *json_stated(const json_t *object, const char *key);

/* Reads an optional member that must be a number within bounds; `number` stays as it is without. */
gboolean json_read_number(const json_t *object, const char *key, double least, double most,
                          double *number, GError **error);
