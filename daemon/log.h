/* One line a message, on standard error, with its priority if that is the journal. Any thread may
 * log. A warning or error that keeps coming, told by its format, is held back and counted. */
#pragma once

#include <glib.h>

enum log_priority {
    LOG_PRIORITY_ERROR = 3,
    LOG_PRIORITY_WARNING = 4,
    LOG_PRIORITY_INFO = 6,
};

void log_message(enum log_priority priority, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define log_error(...) log_message(LOG_PRIORITY_ERROR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_PRIORITY_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_PRIORITY_INFO, __VA_ARGS__)
