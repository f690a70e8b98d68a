/* The one table of what the server answers. */
#pragma once

#include "daemon/http/request.h"
#include "daemon/tokens.h"

/* The roles that may make a request. */
enum route_access {
    ACCESS_ANYONE = 0,
    ACCESS_ADMIN = ROLE_ADMIN,
    ACCESS_OPERATE = ROLE_OPERATE | ROLE_ADMIN,
    ACCESS_INGEST = ROLE_INGEST | ROLE_ADMIN,
    ACCESS_READ = ROLE_READ | ACCESS_OPERATE,
    ACCESS_ANY_TOKEN = ACCESS_READ | ACCESS_INGEST,
    ACCESS_AS_INFLUXDB = 16, /* the token may come as its clients send it */
    ACCESS_LINES = ACCESS_INGEST | ACCESS_AS_INFLUXDB,
};

struct route {
    const char *method;
    const char *path; /* a segment in braces is a parameter */
    enum route_access access;
    handler *handle;
};

/* Ended by a row of zeros. */
extern const struct route routes[];

#define ROUTE_PARAMETERS 3

struct route_parameters {
    size_t count;
    const char *names[ROUTE_PARAMETERS]; /* into the route's path, ended by a brace */
    char *values[ROUTE_PARAMETERS];
};

/* `path` is still percent-encoded. If only the method is wrong, `allowed` receives the right ones.
 */
const struct route *route_find(const char *method, const char *path,
                               struct route_parameters *parameters, char **allowed, GError **error);

const char *route_parameter(const struct route_parameters *parameters, const char *name);
void route_parameters_clear(struct route_parameters *parameters);

/* Percent-decodes up to `end`, or all if that is NULL. Refuses what is not UTF-8, and NUL. */
char *route_decode(const char *text, const char *end, GError **error);
