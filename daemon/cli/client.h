/* A client of the daemon's API, for the subcommands that talk to it. */
#pragma once

#include "daemon/formats/batch.h"

struct client_options {
    char *url;        /* NULL for RULD_URL, or else http://127.0.0.1:8470 */
    char *token_file; /* NULL for the token in RULD_TOKEN, if any */
};

/* Adds --url and --token-file to a command line. */
void client_options_add(GOptionContext *context, struct client_options *options);
void client_options_clear(struct client_options *options);

typedef struct client_options client_options_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(client_options_auto, client_options_clear)

/* One thread uses a client at a time. It keeps its connection open between calls. */
struct client *client_new(const struct client_options *options, GError **error);
void client_free(struct client *client);

typedef struct client client_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(client_auto, client_free)

/* "/v1/fleets/NAME" with the name escaped, and then `rest`. Free it with g_free. */
char *client_fleet_path(const char *fleet, const char *rest);

/* Makes a request and gives the JSON answer, or JSON null for an empty one. It tries again for up
 * to a minute after a 503 or a lost connection, but a daemon that never answered fails at once. A
 * refusal's error has the HTTP status as its code and the problem's detail as its message.
 * `type` is NULL for a request without a body. */
json_t *client_send(struct client *client, const char *method, const char *path, const char *type,
                    const char *body, size_t size, GError **error);

/* The same with a JSON body, or none if it is NULL. */
json_t *client_call(struct client *client, const char *method, const char *path, const json_t *body,
                    GError **error);

/* Posts rows [first, first + count) of a batch to a fleet, keeping bad and absent values apart. */
json_t *client_post_readings(struct client *client, const char *fleet, const struct batch *batch,
                             size_t first, size_t count, GError **error);

/* Uploads a model file and activates it, creating the fleet if needed. */
json_t *client_deploy(struct client *client, const char *fleet, const char *model_path,
                      GError **error);

/* If `*fleet` is NULL, sets it to the name of the daemon's only fleet. */
gboolean client_choose_fleet(struct client *client, char **fleet, GError **error);
