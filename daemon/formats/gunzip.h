#pragma once

#include <glib.h>

/* Unpacks gzip data of one or more members, and stops as soon as they pass `limit` bytes. The
 * caller frees the result with g_string_free. */
GString *gunzip(const char *bytes, size_t size, size_t limit, GError **error);
