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

/* A measurement, with the digits that a float carries; null unless it is finite. */
json_t *json_measure(double value);

/* Fails, naming the key and those allowed, if `object` is not an object or has a key that is not
 * in the NULL-terminated `known`. `what` names the object in the message. */
gboolean json_check_keys(const json_t *object, const char *const known[], const char *what,
                         GError **error);
