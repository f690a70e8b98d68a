#include "daemon/log.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define BURST 5
#define WINDOW_US (G_GINT64_CONSTANT(600) * G_USEC_PER_SEC)
#define SOURCES 128

/* How often one place in the code has spoken. */
static struct source {
    const char *format;
    gint64 window_us;
    unsigned said, held;
} sources[SOURCES];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Whether to say it, and if so how many were held back before it. */
static gboolean may_say(const char *format, unsigned *held, gboolean *last)
{
    pthread_mutex_lock(&mutex);
    struct source *source = sources;
    while (source < sources + SOURCES - 1 && source->format && source->format != format)
        source++;
    const gint64 now_us = g_get_monotonic_time();
    if (!source->format || now_us - source->window_us > WINDOW_US) {
        *held = source->held;
        *source = (struct source){.format = format, .window_us = now_us};
    }
    const gboolean says = source->said < BURST;
    source->said += says;
    source->held += !says;
    *last = source->said == BURST;
    pthread_mutex_unlock(&mutex);
    return says;
}

void log_message(enum log_priority priority, const char *format, ...)
{
    unsigned held = 0;
    gboolean last = FALSE;
    if (priority != LOG_PRIORITY_INFO && !may_say(format, &held, &last))
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    if (g_getenv("JOURNAL_STREAM") && !isatty(STDERR_FILENO))
        g_string_printf(line, "<%d>", priority);
    else if (priority != LOG_PRIORITY_INFO)
        g_string_assign(line, priority == LOG_PRIORITY_ERROR ? "error: " : "warning: ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(line, format, arguments);
    va_end(arguments);
    if (held)
        g_string_append_printf(line, " (after %u like it that were not logged)", held);
    if (last)
        g_string_append(line, " (no more like it will be logged for 10 minutes)");
    /* Messages quote users' text, which must not forge a line. */
    for (char *at = line->str; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    fprintf(stderr, "%s\n", line->str);
}
