/* Who may ask what. With a tokens file, a request needs a token whose role the route lists. Without
 * one the daemon serves this machine alone. Either way, no web page of another origin may write. */
#pragma once

#include "daemon/http/routes.h"
#include "daemon/tokens.h"

/* `tokens` is NULL if none are configured. `caller` receives the token that was shown, if any. */
gboolean access_check(const struct request *request, const struct route *route,
                      const GArray *tokens, const struct token **caller, GError **error);
