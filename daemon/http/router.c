#include "daemon/http/routes.h"

char *route_decode(const char *text, const char *end, GError **error)
{
    g_autofree char *decoded = g_uri_unescape_segment(text, end, NULL);
    if (decoded && g_utf8_validate(decoded, -1, NULL))
        return g_steal_pointer(&decoded);
    return fail_null(
        error, RULD_ERROR_INVALID,
        "the URL must be percent-encoded UTF-8 without NUL; write %%25 for a percent sign");
}

/* Where each parameter's value stands in the path. */
struct match {
    size_t count;
    const char *names[ROUTE_PARAMETERS], *starts[ROUTE_PARAMETERS], *ends[ROUTE_PARAMETERS];
};

static gboolean matches(const char *pattern, const char *path, struct match *match)
{
    match->count = 0;
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return FALSE;
            continue;
        }
        const char *end = strchrnul(path, '/');
        if (end == path)
            return FALSE;
        match->names[match->count] = pattern + 1;
        match->starts[match->count] = path;
        match->ends[match->count++] = end;
        pattern = strchrnul(pattern, '/');
        path = end;
    }
    return !*path;
}

static gboolean decode(const struct match *match, struct route_parameters *parameters,
                       GError **error)
{
    for (size_t i = 0; i < match->count; i++) {
        parameters->names[i] = match->names[i];
        parameters->values[i] = route_decode(match->starts[i], match->ends[i], error);
        if (!parameters->values[i])
            return FALSE;
        parameters->count++;
    }
    return TRUE;
}

const struct route *route_find(const char *method, const char *path,
                               struct route_parameters *parameters, char **allowed, GError **error)
{
    if (g_str_equal(method, "HEAD"))
        method = "GET";
    struct match match;
    for (const struct route *route = routes; route->path; route++)
        if (g_str_equal(route->method, method) && matches(route->path, path, &match))
            return decode(&match, parameters, error) ? route : NULL;

    g_autoptr(GString) methods = g_string_new(NULL);
    for (const struct route *route = routes; route->path; route++)
        if (matches(route->path, path, &match))
            g_string_append_printf(methods, "%s%s", methods->len ? ", " : "", route->method);
    if (methods->len == 0)
        return fail_null(error, RULD_ERROR_NOT_FOUND,
                         "there is nothing at %.200s; begin at /v1/fleets", path);
    *allowed = g_strdup(methods->str);
    return fail_null(error, RULD_ERROR_METHOD, "this takes %s, not %.20s", methods->str, method);
}

const char *route_parameter(const struct route_parameters *parameters, const char *name)
{
    const size_t length = strlen(name);
    for (size_t i = 0; i < parameters->count; i++)
        if (strncmp(parameters->names[i], name, length) == 0 && parameters->names[i][length] == '}')
            return parameters->values[i];
    return NULL;
}

void route_parameters_clear(struct route_parameters *parameters)
{
    for (size_t i = 0; i < parameters->count; i++)
        g_free(parameters->values[i]);
    parameters->count = 0;
}
