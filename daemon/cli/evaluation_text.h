/* The report of `ruld evaluate` for people, made from the JSON one so that the two cannot differ.
 */
#pragma once

#include "daemon/formats/json.h"

/* The caller frees it with g_string_free. */
GString *evaluation_text(const json_t *report);
