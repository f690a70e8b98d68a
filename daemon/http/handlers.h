/* The handlers that routes.c lists, by the file that holds them. */
#pragma once

#include "daemon/http/request.h"

/* alarm_routes.c */
handler get_alarms, acknowledge_alarm, shelve_alarm, unshelve_alarm;

/* asset_routes.c */
handler get_rul, get_explanation, get_history, get_lives;

/* asset_list_route.c */
handler get_assets;

/* audit.c */
handler get_audit;

/* daemon_routes.c */
handler get_health, get_session, get_openapi, get_page;

/* event_routes.c */
handler get_events, put_events, delete_event;

/* export_route.c */
handler get_readings;

/* fleet_routes.c */
handler get_fleets, get_fleet, put_fleet, patch_fleet, delete_fleet;

/* ingest_routes.c */
handler post_readings, post_lines, get_ping, answer_query, get_rejections;

/* metrics_route.c */
handler get_metrics;

/* model_routes.c */
handler get_models, post_model, get_model_file, activate_model, roll_back_model, get_comparison,
    get_scorecard;

/* stream_route.c */
handler get_stream;

/* training_routes.c */
handler get_trainings, post_training, cancel_training;

/* upkeep_routes.c */
handler delete_readings, delete_asset, get_set_aside, release_set_aside;
