/* Whether a historian's or gateway's word for a value's quality means that it is good. */
#pragma once

#include <glib.h>
#include <string.h>

/* Good, Good_Backfill, OK (0x0), "The operation succeeded. StatusGood (0x0)"; or nothing at all. */
static inline gboolean quality_word_is_good(const char *word)
{
    return !*word || g_ascii_strncasecmp(word, "good", 4) == 0 ||
           g_ascii_strncasecmp(word, "ok", 2) == 0 || g_ascii_strcasecmp(word, "true") == 0 ||
           strstr(word, "StatusGood") || g_str_has_suffix(word, "(0x0)");
}
