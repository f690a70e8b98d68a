/* Who may ask what. The daemon serves this machine alone, and no web page may drive it. */
#pragma once

#include "daemon/http/listener.h"
#include "daemon/http/routes.h"

gboolean access_check_listener(const struct listener *listener, GError **error);

gboolean access_check(const struct request *request, const struct route *route, GError **error);
