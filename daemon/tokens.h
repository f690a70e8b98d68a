/* Access tokens. The file has a line for each: its name, its role, and its SHA-256 in hexadecimal.
 */
#pragma once

#include <glib.h>

/* Bits, so that a route can list several. */
enum role {
    ROLE_READ = 1,
    ROLE_INGEST = 2,
    ROLE_OPERATE = 4,
    ROLE_ADMIN = 8,
};

#define TOKEN_DIGEST_LENGTH 64

struct token {
    char *name;
    enum role role;
    char digest[TOKEN_DIGEST_LENGTH];
};

const char *role_name(enum role role);
gboolean role_from_name(const char *name, enum role *role, GError **error);

/* An array of struct token, which is empty if the file is. An error names the line. */
GArray *tokens_load(const char *path, GError **error);

/* NULL if there is none. How long it takes does not depend on how much of a digest matches. */
const struct token *tokens_find(const GArray *tokens, const char *secret);

/* Adds a new token to the file, which it creates if need be, and returns the secret. */
char *tokens_add(const char *path, const char *name, enum role role, GError **error);
