#include "daemon/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "daemon/error.h"

#define SECRET_BYTES 32

static const char *const role_names[] = {"read", "ingest", "operate", "admin"};

const char *role_name(enum role role)
{
    return role_names[g_bit_nth_lsf(role, -1)];
}

gboolean role_from_name(const char *name, enum role *role, GError **error)
{
    for (unsigned i = 0; i < G_N_ELEMENTS(role_names); i++) {
        if (g_ascii_strcasecmp(name, role_names[i]) == 0) {
            *role = 1u << i;
            return TRUE;
        }
    }
    return fail(error, RULD_ERROR_INVALID, "a role is read, ingest, operate or admin");
}

static void clear_token(void *token)
{
    g_free(((struct token *)token)->name);
}

#define NAME_PATTERN "[[:alnum:]_][[:alnum:]_.@-]{0,99}"

/* A message never quotes the line, where someone may have put a secret by mistake. */
static gboolean read_line(GArray *tokens, const char *line, GError **error)
{
    if (!*line || *line == '#')
        return TRUE;
    g_auto(GStrv) words = g_regex_split_simple("\\s+", line, 0, 0);
    if (g_strv_length(words) != 3 || !g_regex_match_simple("^" NAME_PATTERN "$", words[0], 0, 0) ||
        !g_regex_match_simple("^[0-9a-f]{64}$", words[2], 0, 0))
        return fail(error, RULD_ERROR_INVALID,
                    "expected a name, a role and a SHA-256 digest; add tokens with `ruld token`");
    struct token token;
    if (!role_from_name(words[1], &token.role, error))
        return FALSE;
    token.name = g_strdup(words[0]);
    memcpy(token.digest, words[2], TOKEN_DIGEST_LENGTH);
    g_array_append_val(tokens, token);
    return TRUE;
}

GArray *tokens_load(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    g_array_set_clear_func(tokens, clear_token);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        if (!read_line(tokens, g_strstrip(lines[i]), error)) {
            g_prefix_error(error, "%s, line %zu: ", path, i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&tokens);
}

const struct token *tokens_find(const GArray *tokens, const char *secret)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
    const struct token *found = NULL;
    for (guint i = 0; i < tokens->len; i++) {
        const struct token *token = &g_array_index(tokens, struct token, i);
        unsigned difference = 0;
        for (size_t at = 0; at < TOKEN_DIGEST_LENGTH; at++)
            difference |= (unsigned)(token->digest[at] ^ digest[at]);
        found = difference ? found : token;
    }
    return found;
}

static gboolean check_name(const char *path, const char *name, GError **error)
{
    if (!g_utf8_validate(name, -1, NULL) ||
        !g_regex_match_simple("^" NAME_PATTERN "$", name, G_REGEX_DOLLAR_ENDONLY, 0))
        return fail(error, RULD_ERROR_INVALID, "a token's name is letters, digits, and . _ @ -");
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(GArray) tokens = tokens_load(path, error);
    for (guint i = 0; tokens && i < tokens->len; i++)
        if (g_str_equal(g_array_index(tokens, struct token, i).name, name))
            return fail(error, RULD_ERROR_CONFLICT, "%s has a token \"%s\"; delete its line first",
                        path, name);
    return tokens != NULL;
}

char *tokens_add(const char *path, const char *name, enum role role, GError **error)
{
    guchar noise[SECRET_BYTES];
    if (!check_name(path, name, error))
        return NULL;
    if (getrandom(noise, sizeof noise, 0) != sizeof noise)
        return fail_null(error, RULD_ERROR_FAILED, "no random numbers: %s", g_strerror(errno));
    g_autoptr(GString) secret = g_string_new("ruld_");
    for (size_t i = 0; i < sizeof noise; i++)
        g_string_append_printf(secret, "%02x", noise[i]);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret->str, -1);

    /* Appended, not replaced, so that the file keeps its owner and mode. */
    const int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
    char last = '\n';
    const gboolean unended =
        file >= 0 && pread(file, &last, 1, lseek(file, 0, SEEK_END) - 1) == 1 && last != '\n';
    g_autofree char *line =
        g_strdup_printf("%s%s %s %s\n", unended ? "\n" : "", name, role_name(role), digest);
    const gboolean written =
        file >= 0 && write(file, line, strlen(line)) == (ssize_t)strlen(line) && fsync(file) == 0;
    const int cause = errno;
    if (file >= 0)
        close(file);
    return written ? g_strdup(secret->str)
                   : fail_null(error, RULD_ERROR_FAILED, "cannot write %s: %s", path,
                               g_strerror(cause));
}
