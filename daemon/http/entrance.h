/* How the server is reached: its address, its tokens and its TLS identity. */
#pragma once

#include <netdb.h>

#include "daemon/config.h"

struct entrance {
    const char *listen;
    struct addrinfo *address;
    GArray *tokens;          /* NULL if none are configured */
    char *certificate, *key; /* PEM; NULL without TLS */
    char *url;               /* once it is open, with the real port */
};

/* Reads and checks what the settings name. Without tokens the address must be loopback. Clear the
 * entrance whether or not this succeeds. */
gboolean entrance_prepare(struct entrance *entrance, const struct config *config, GError **error);

/* A listening socket, or -1. */
int entrance_open(struct entrance *entrance, GError **error);

void entrance_clear(struct entrance *entrance);
