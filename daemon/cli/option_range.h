/* The check of a numeric option, which GLib only parses. */
#pragma once

#include "daemon/error.h"

/* NaN is in no range. */
static inline gboolean option_check_range(const char *option, double value, double least,
                                          double most, GError **error)
{
    if (value >= least && value <= most)
        return TRUE;
    return fail(error, RULD_ERROR_INVALID, "%s must be from %.15g to %.15g", option, least, most);
}
