/* What `ruld train` tells the user, while it works and afterwards. */
#pragma once

#include "daemon/model/model.h"
#include "daemon/model/training.h"

/* A progress callback that writes to standard error: one line that is redrawn on a terminal, and
 * about ten plain lines otherwise. */
gboolean train_show_progress(const struct training_progress *progress, void *unused);

/* Prints what was learned: the lives, the sensors, the cap, the regimes and the validation scores.
 */
void train_show_model(const struct model *model);
