/* The daemon's one error convention: return FALSE or NULL and set a GError in this domain, with a
 * message that says what was wrong and what to do. The code is the HTTP status that it becomes. */
#pragma once

#include <glib.h>

#define RULD_ERROR g_quark_from_static_string("ruld")

enum ruld_error {
    RULD_ERROR_INVALID = 400,
    RULD_ERROR_UNAUTHORIZED = 401,
    RULD_ERROR_FORBIDDEN = 403,
    RULD_ERROR_NOT_FOUND = 404,
    RULD_ERROR_METHOD = 405,
    RULD_ERROR_CONFLICT = 409,
    RULD_ERROR_TOO_LARGE = 413,
    RULD_ERROR_MEDIA_TYPE = 415,
    RULD_ERROR_FAILED = 500,
    RULD_ERROR_BUSY = 503,
};

/* Sets the error and is FALSE, for `return fail(error, ...)`. A macro, so that static analysis
 * sees the value. */
#define fail(error, code, ...) (g_set_error(error, RULD_ERROR, code, __VA_ARGS__), FALSE)

/* The same for functions that return a pointer. */
#define fail_null(error, code, ...) (g_set_error(error, RULD_ERROR, code, __VA_ARGS__), NULL)

/* Reports the end of work done elsewhere. `error` is NULL on success, and is only lent. */
typedef void completion(void *data, const GError *error);
