/* Input that reads well, but that ruld train refuses because it would spoil the model. */
#pragma once

#include "daemon/cli/dataset.h"

/* Fails if a wrong date or unit seems to have stretched the lives. Ages in doubt are only reported,
 * on standard error. */
gboolean train_check_silences(const struct dataset *dataset, GError **error);

/* Fails if a sensor is RUL itself under another name, or a meter that never restarts. */
gboolean train_check_sensors(const struct dataset *dataset, GError **error);
