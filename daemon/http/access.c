#include "daemon/http/access.h"

gboolean access_check_listener(const struct listener *listener, GError **error)
{
    return listener->loopback ||
           fail(error, RULD_ERROR_FORBIDDEN,
                "anyone who can reach %s could change the data; listen on 127.0.0.1",
                listener->authority);
}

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

gboolean access_check(const struct request *request, const struct route *route, GError **error)
{
    const char *host = request_header(request, "Host");
    if (host && !names_this_machine(host))
        return fail(error, RULD_ERROR_FORBIDDEN, "ask for localhost or 127.0.0.1, not for \"%s\"",
                    host);
    const char *origin =
        g_str_equal(route->method, "GET") ? NULL : request_header(request, "Origin");
    if (origin && !is_own_origin(origin, host))
        return fail(error, RULD_ERROR_FORBIDDEN, "a page from %s may not change anything here",
                    origin);
    return TRUE;
}
