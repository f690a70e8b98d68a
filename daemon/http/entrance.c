#include "daemon/http/entrance.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/error.h"
#include "daemon/log.h"
#include "daemon/tokens.h"

static gboolean resolve(struct entrance *entrance, GError **error)
{
    g_autofree char *url = g_strconcat("http://", entrance->listen, NULL);
    g_autofree char *host = NULL;
    g_autofree char *path = NULL;
    int port = -1;
    if (!g_uri_split(url, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, &path, NULL, NULL, NULL) ||
        !host || !*host || port < 0 || *path)
        return fail(error, RULD_ERROR_INVALID,
                    "cannot listen on \"%s\": write HOST:PORT, such as 127.0.0.1:8470",
                    entrance->listen);
    g_autofree char *service = g_strdup_printf("%d", port);
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const int status = getaddrinfo(host, service, &wanted, &entrance->address);
    return status == 0 || fail(error, RULD_ERROR_INVALID, "cannot listen on %s: %s",
                               entrance->listen, gai_strerror(status));
}

static gboolean is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static gnutls_datum_t datum_of(char *text)
{
    return (gnutls_datum_t){.data = (unsigned char *)text, .size = (unsigned)strlen(text)};
}

/* libmicrohttpd would only say that it cannot start. */
static gboolean load_identity(struct entrance *entrance, const struct config *config,
                              GError **error)
{
    if (!config->tls_cert_file || !config->tls_key_file)
        return fail(error, RULD_ERROR_INVALID, "[tls] needs both cert_file and key_file");
    if (!g_file_get_contents(config->tls_cert_file, &entrance->certificate, NULL, error) ||
        !g_file_get_contents(config->tls_key_file, &entrance->key, NULL, error))
        return FALSE;
    const gnutls_datum_t certificate = datum_of(entrance->certificate);
    const gnutls_datum_t key = datum_of(entrance->key);
    gnutls_certificate_credentials_t credentials;
    int status = gnutls_certificate_allocate_credentials(&credentials);
    if (status >= 0) {
        status = gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key,
                                                     GNUTLS_X509_FMT_PEM);
        gnutls_certificate_free_credentials(credentials);
    }
    return status >= 0 ||
           fail(error, RULD_ERROR_INVALID, "%s and %s are not a PEM certificate and its key: %s",
                config->tls_cert_file, config->tls_key_file, gnutls_strerror(status));
}

gboolean entrance_prepare(struct entrance *entrance, const struct config *config, GError **error)
{
    *entrance = (struct entrance){.listen = config->listen};
    if (!resolve(entrance, error) ||
        (config->tokens_file && !(entrance->tokens = tokens_load(config->tokens_file, error))) ||
        ((config->tls_cert_file || config->tls_key_file) &&
         !load_identity(entrance, config, error)))
        return FALSE;
    return entrance->tokens || is_loopback(entrance->address->ai_addr) ||
           fail(error, RULD_ERROR_FORBIDDEN,
                "anyone who can reach %s could change the data; set tokens_file, or listen on "
                "127.0.0.1",
                entrance->listen);
}

static char *url_of(int socket, gboolean secure)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(socket, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s",
                           secure ? "https" : "http", host, port);
}

int entrance_open(struct entrance *entrance, GError **error)
{
    const struct addrinfo *address = entrance->address;
    const int reuse = 1;
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) != 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
        const int cause = errno;
        g_set_error(error, RULD_ERROR, RULD_ERROR_FAILED, "cannot listen on %s: %s%s",
                    entrance->listen, g_strerror(cause),
                    cause == EADDRINUSE ? "; stop what is there, or choose another with --listen"
                                        : "");
        if (fd >= 0)
            close(fd);
        return -1;
    }
    if (!entrance->key && !is_loopback(address->ai_addr))
        log_warning("tokens cross the network unencrypted; set [tls], unless a proxy does that");
    entrance->url = url_of(fd, entrance->key != NULL);
    return fd;
}

void entrance_clear(struct entrance *entrance)
{
    g_clear_pointer(&entrance->address, freeaddrinfo);
    g_clear_pointer(&entrance->tokens, g_array_unref);
    g_free(entrance->certificate);
    g_free(entrance->key);
    g_free(entrance->url);
}
