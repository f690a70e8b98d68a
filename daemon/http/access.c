#include "daemon/http/access.h"

/* A page can point a name of its own at 127.0.0.1, and then counts as this origin. */
static gboolean names_this_machine(const char *authority)
{
    g_autofree char *host = g_ascii_strdown(authority, -1);
    char *port = strrchr(host, ':');
    if (port && !strchr(port, ']'))
        *port = '\0';
    return g_str_equal(host, "localhost") || g_str_equal(host, "[::1]") ||
           (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
}

static gboolean is_own_origin(const char *origin, const char *host)
{
    const char *authority = strstr(origin, "://");
    return authority && host && g_ascii_strcasecmp(authority + 3, host) == 0;
}

/* What follows the scheme, if the header has that one. */
static const char *after_scheme(const char *header, const char *scheme)
{
    const size_t length = strlen(scheme);
    if (!header || g_ascii_strncasecmp(header, scheme, length) != 0 || header[length] != ' ')
        return NULL;
    return header + length + strspn(header + length, " ");
}

/* Clients of InfluxDB send a token in their own ways: after "Token", or as a password. */
static char *secret_of(const struct request *request, const struct route *route)
{
    const char *header = request_header(request, "Authorization");
    const char *secret = after_scheme(header, "Bearer");
    if (secret || !(route->access & ACCESS_AS_INFLUXDB))
        return g_strdup(secret);
    const char *encoded = after_scheme(header, "Basic");
    if (!encoded)
        return g_strdup(after_scheme(header, "Token"));
    gsize size = 0;
    g_autofree guchar *pair = g_base64_decode(encoded, &size);
    const guchar *colon = size ? memchr(pair, ':', size) : NULL;
    return colon ? g_strndup((const char *)colon + 1, size - (gsize)(colon + 1 - pair)) : NULL;
}

static gboolean check_token(const struct request *request, const struct route *route,
                            const GArray *tokens, const struct token **caller, GError **error)
{
    g_autofree char *secret = secret_of(request, route);
    if (!secret)
        return fail(error, RULD_ERROR_UNAUTHORIZED, "send a token, as Authorization: Bearer TOKEN");
    *caller = tokens_find(tokens, secret);
    if (!*caller)
        return fail(error, RULD_ERROR_UNAUTHORIZED, "that token is not known here");
    return (route->access & (*caller)->role) ||
           fail(error, RULD_ERROR_FORBIDDEN, "the token \"%s\" has the role %s, and this needs %s",
                (*caller)->name, role_name((*caller)->role), role_name((enum role)route->access));
}

gboolean access_check(const struct request *request, const struct route *route,
                      const GArray *tokens, const struct token **caller, GError **error)
{
    const char *host = request_header(request, "Host");
    if (!tokens && host && !names_this_machine(host))
        return fail(error, RULD_ERROR_FORBIDDEN, "ask for localhost or 127.0.0.1, not for \"%s\"",
                    host);
    const char *origin =
        g_str_equal(route->method, "GET") ? NULL : request_header(request, "Origin");
    if (origin && !is_own_origin(origin, host))
        return fail(error, RULD_ERROR_FORBIDDEN, "a page from %s may not change anything here",
                    origin);
    return !tokens || route->access == ACCESS_ANYONE ||
           check_token(request, route, tokens, caller, error);
}
