/* The --out of the commands that make a model. */
#pragma once

#include <glib.h>

/* Call it before the work starts. Fails if `path` is NULL, if it cannot be written, or if writing
 * it would destroy anything but a model. */
gboolean model_output_check(const char *path, GError **error);

/* Checks again, and replaces the file atomically and durably. */
gboolean model_output_write(const char *path, GBytes *model, GError **error);
