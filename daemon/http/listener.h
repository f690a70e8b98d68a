/* The socket that the server listens on. */
#pragma once

#include <glib.h>

struct listener {
    int socket;
    gboolean loopback;
    char authority[64]; /* host and port as bound, as a URL has them */
};

/* `address` is HOST:PORT, with an IPv6 host in brackets. Port 0 takes any that is free. */
gboolean listener_open(struct listener *listener, const char *address, GError **error);
