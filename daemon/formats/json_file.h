#pragma once

#include "daemon/formats/json.h"

/* The one JSON document in a file. An error names the file. */
json_t *json_read_file(const char *path, GError **error);
