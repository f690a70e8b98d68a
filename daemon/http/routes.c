#include "daemon/http/routes.h"

#include "daemon/http/handlers.h"

#define FLEET "/v1/fleets/{fleet}"
#define ASSET FLEET "/assets/{asset}"
#define ALARM "/v1/alarms/{id}"

/* Searched in order, so the busiest come first. */
const struct route routes[] = {
    {"GET", ASSET "/rul", ACCESS_READ, get_rul},
    {"POST", FLEET "/readings", ACCESS_INGEST, post_readings},
    {"POST", "/write", ACCESS_LINES, post_lines},
    {"POST", "/api/v2/write", ACCESS_LINES, post_lines},

    {"GET", "/healthz", ACCESS_ANYONE, get_health},
    {"GET", "/ping", ACCESS_ANYONE, get_ping},
    {"GET", "/query", ACCESS_LINES, answer_query},
    {"POST", "/query", ACCESS_LINES, answer_query},
    {"GET", "/metrics", ACCESS_READ, get_metrics},
    {"GET", "/openapi.json", ACCESS_ANY_TOKEN, get_openapi},
    {"GET", "/v1/session", ACCESS_ANY_TOKEN, get_session},
    {"GET", "/v1/stream", ACCESS_READ, get_stream},
    {"GET", "/v1/audit", ACCESS_ADMIN, get_audit},
    {"GET", "/v1/rejections", ACCESS_READ, get_rejections},

    {"GET", "/v1/fleets", ACCESS_READ, get_fleets},
    {"GET", FLEET, ACCESS_ANY_TOKEN, get_fleet},
    {"PUT", FLEET, ACCESS_ADMIN, put_fleet},
    {"PATCH", FLEET, ACCESS_ADMIN, patch_fleet},
    {"DELETE", FLEET, ACCESS_ADMIN, delete_fleet},

    {"GET", FLEET "/models", ACCESS_READ, get_models},
    {"POST", FLEET "/models", ACCESS_ADMIN, post_model},
    {"POST", FLEET "/models/rollback", ACCESS_ADMIN, roll_back_model},
    {"GET", FLEET "/models/{version}/comparison", ACCESS_READ, get_comparison},
    {"GET", FLEET "/models/{version}/file", ACCESS_READ, get_model_file},
    {"POST", FLEET "/models/{version}/activate", ACCESS_ADMIN, activate_model},
    {"GET", FLEET "/scorecard", ACCESS_READ, get_scorecard},

    {"GET", FLEET "/trainings", ACCESS_READ, get_trainings},
    {"POST", FLEET "/trainings", ACCESS_ADMIN, post_training},
    {"GET", FLEET "/trainings/{id}", ACCESS_READ, get_trainings},
    {"DELETE", FLEET "/trainings/{id}", ACCESS_ADMIN, cancel_training},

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

    {"GET", "/v1/alarms", ACCESS_READ, get_alarms},
    {"GET", ALARM, ACCESS_READ, get_alarms},
    {"POST", ALARM "/acknowledge", ACCESS_OPERATE, acknowledge_alarm},
    {"POST", ALARM "/shelve", ACCESS_OPERATE, shelve_alarm},
    {"POST", ALARM "/unshelve", ACCESS_OPERATE, unshelve_alarm},

    {"GET", "/", ACCESS_ANYONE, get_page},
    {"GET", "/web/{file}", ACCESS_ANYONE, get_page},
    {0},
};
