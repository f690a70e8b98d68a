#include "daemon/formats/json.h"

#include <math.h>
#include <string.h>

#include "daemon/error.h"
#include "daemon/limits.h"

/* jansson needs far more memory for a small value than its text does, and most for a container. */
static size_t weight_of(const char *bytes, size_t size)
{
    size_t weight = 0;
    for (size_t i = 0; size > LIMIT_JSON_VALUES && i < size; i++)
        weight += (bytes[i] == ',') + 4 * (bytes[i] == '{' || bytes[i] == '[');
    return weight;
}

json_t *json_read(const char *bytes, size_t size, GError **error)
{
    if (size > LIMIT_JSON_BYTES)
        return fail_null(error, RULD_ERROR_TOO_LARGE,
                         "a JSON document may be %zu MiB at most; send NDJSON or CSV, or split it",
                         LIMIT_JSON_BYTES >> 20);
    if (weight_of(bytes, size) > LIMIT_JSON_VALUES)
        return fail_null(error, RULD_ERROR_TOO_LARGE,
                         "a JSON document may hold about %d values at most; split it",
                         LIMIT_JSON_VALUES);
    const size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t cause;
    json_t *value =
        json_loadb(size ? bytes + mark : "", size - mark, JSON_REJECT_DUPLICATES, &cause);
    if (value)
        return value;
    g_autofree char *text = g_utf8_make_valid(cause.text, -1);
    const gboolean not_finite = strstr(text, "'NaN'") || strstr(text, "'Infinity'");
    return fail_null(error, RULD_ERROR_INVALID, "line %d, column %d is not valid JSON: %s%s",
                     cause.line, cause.column, text,
                     not_finite ? "; send null for a missing value" : "");
}

static int append(const char *bytes, size_t size, void *text)
{
    g_string_append_len(text, bytes, (gssize)size);
    return 0;
}

void json_append(GString *text, const json_t *value)
{
    json_dump_callback(value, append, text,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

GString *json_write(const json_t *value)
{
    GString *text = g_string_sized_new(256);
    json_append(text, value);
    return text;
}

json_t *json_measure(double value)
{
    if (!isfinite(value))
        return json_null();
    if (value == 0)
        return json_real(0);
    const double scale = pow(10, 6 - floor(log10(fabs(value))));
    return json_real(isfinite(scale) ? round(value * scale) / scale : 0);
}

gboolean json_check_keys(const json_t *object, const char *const known[], const char *what,
                         GError **error)
{
    if (!json_is_object(object))
        return fail(error, RULD_ERROR_INVALID, "%s must be a JSON object", what);
    json_t *members = (json_t *)object;
    for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at)) {
        const char *key = json_object_iter_key(at);
        if (g_strv_contains(known, key))
            continue;
        g_autofree char *list = g_strjoinv(", ", (char **)known);
        return fail(error, RULD_ERROR_INVALID, "%s has the unknown field \"%s\"; it takes %s", what,
                    key, list);
    }
    return TRUE;
}

const json_t *json_stated(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

gboolean json_read_number(const json_t *object, const char *key, double least, double most,
                          double *number, GError **error)
{
    const json_t *value = json_stated(object, key);
    if (!value)
        return TRUE;
    if (!json_is_number(value) || json_number_value(value) < least ||
        json_number_value(value) > most)
        return fail(error, RULD_ERROR_INVALID, "\"%s\" must be a number from %.15g to %.15g", key,
                    least, most);
    *number = json_number_value(value);
    return TRUE;
}
