#include "daemon/log.h"

#include <stdio.h>

static void log_line(const char *label, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    /* Messages quote users' text, which must not forge a line. */
    for (char *at = g_strchomp(text); *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    fprintf(stderr, "%s%s\n", label, text);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("warning: ", format, arguments);
    va_end(arguments);
}

void log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("error: ", format, arguments);
    va_end(arguments);
}
