#include "daemon/http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/error.h"

static struct addrinfo *resolve(const char *address, GError **error)
{
    g_autofree char *url = g_strconcat("http://", address, NULL);
    g_autofree char *host = NULL;
    g_autofree char *path = NULL;
    int port = -1;
    if (!g_uri_split(url, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, &path, NULL, NULL, NULL) ||
        !host || !*host || port < 0 || *path)
        return fail_null(error, RULD_ERROR_INVALID,
                         "cannot listen on \"%s\": write HOST:PORT, such as 127.0.0.1:8470",
                         address);
    char service[16];
    g_snprintf(service, sizeof service, "%d", port);
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    const int status = getaddrinfo(host, service, &wanted, &found);
    return status == 0 ? found
                       : fail_null(error, RULD_ERROR_INVALID, "cannot listen on %s: %s", address,
                                   gai_strerror(status));
}

static void describe(struct listener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[INET6_ADDRSTRLEN] = "";
    char port[8] = "";
    getsockname(listener->socket, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    listener->loopback = g_str_has_prefix(host, "127.") || g_str_equal(host, "::1");
    g_snprintf(listener->authority, sizeof listener->authority,
               bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

gboolean listener_open(struct listener *listener, const char *address, GError **error)
{
    struct addrinfo *found = resolve(address, error);
    if (!found)
        return FALSE;
    const int reuse = 1;
    const int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const gboolean listening =
        fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) == 0 &&
        bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
    const int cause = errno;
    freeaddrinfo(found);
    if (!listening) {
        if (fd >= 0)
            close(fd);
        return fail(
            error, RULD_ERROR_FAILED, "cannot listen on %s: %s%s", address, g_strerror(cause),
            cause == EADDRINUSE ? "; stop what is there, or choose another with --listen" : "");
    }
    listener->socket = fd;
    describe(listener);
    return TRUE;
}
