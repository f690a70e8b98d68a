/* Numeric options, which GLib parses but does not check. */
#pragma once

#include <math.h>

#include "daemon/error.h"

/* NaN unless all of the text is a number. */
static inline double option_number(const char *text)
{
    char *end;
    const double number = g_ascii_strtod(text, &end);
    return end > text && !*end ? number : NAN;
}

/* NaN is in no range. */
static inline gboolean option_check_range(const char *option, double value, double least,
                                          double most, GError **error)
{
    if (value >= least && value <= most)
        return TRUE;
    return fail(error, RULD_ERROR_INVALID, "%s must be from %.15g to %.15g", option, least, most);
}
