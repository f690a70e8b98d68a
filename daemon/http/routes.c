#include "daemon/http/routes.h"

#include "daemon/http/handlers.h"

#define FLEET "/v1/fleets/{fleet}"
#define ASSET FLEET "/assets/{asset}"

/* Searched in order, so the busiest come first. */
const struct route routes[] = {
    {"GET", ASSET "/rul", ACCESS_READ, get_rul},
    {"POST", FLEET "/readings", ACCESS_INGEST, post_readings},
    {"POST", "/write", ACCESS_INGEST, post_lines},
    {"POST", "/api/v2/write", ACCESS_INGEST, post_lines},

    {"GET", "/healthz", ACCESS_ANYONE, get_health},
    {"GET", "/ping", ACCESS_ANYONE, get_ping},
    {"GET", "/query", ACCESS_INGEST, answer_query},
    {"POST", "/query", ACCESS_INGEST, answer_query},
    {"GET", "/v1/rejections", ACCESS_READ, get_rejections},

    {"GET", "/v1/fleets", ACCESS_READ, get_fleets},
    {"GET", FLEET, ACCESS_READ, get_fleet},
    {"PUT", FLEET, ACCESS_ADMIN, put_fleet},
    {"PATCH", FLEET, ACCESS_ADMIN, patch_fleet},
    {"DELETE", FLEET, ACCESS_ADMIN, delete_fleet},

    {"GET", FLEET "/models", ACCESS_READ, get_models},
    {"POST", FLEET "/models", ACCESS_ADMIN, post_model},
    {"GET", FLEET "/models/{version}/file", ACCESS_READ, get_model_file},
    {"POST", FLEET "/models/{version}/activate", ACCESS_ADMIN, activate_model},

    {"GET", FLEET "/readings", ACCESS_READ, get_readings},
    {"DELETE", FLEET "/readings", ACCESS_ADMIN, delete_readings},
    {"GET", FLEET "/set-aside", ACCESS_READ, get_set_aside},
    {"POST", FLEET "/set-aside/release", ACCESS_OPERATE, release_set_aside},

    {"GET", FLEET "/events", ACCESS_READ, get_events},
    {"POST", FLEET "/events", ACCESS_OPERATE, put_events},
    {"GET", FLEET "/events/{id}", ACCESS_READ, get_events},
    {"PUT", FLEET "/events/{id}", ACCESS_OPERATE, put_events},
    {"DELETE", FLEET "/events/{id}", ACCESS_OPERATE, delete_event},

    {"GET", FLEET "/assets", ACCESS_READ, get_assets},
    {"GET", ASSET, ACCESS_READ, get_rul},
    {"DELETE", ASSET, ACCESS_ADMIN, delete_asset},
    {"GET", ASSET "/explanation", ACCESS_READ, get_explanation},
    {"GET", ASSET "/history", ACCESS_READ, get_history},
    {"GET", ASSET "/lives", ACCESS_READ, get_lives},
    {0},
};
