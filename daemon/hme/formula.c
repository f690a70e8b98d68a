#include "daemon/hme/formula.h"

#include <math.h>
#include <muParserDLL.h>
#include <string.h>

#include "daemon/error.h"

struct formula {
    muParserHandle_t parser;
    struct formula_scope *scope;
    size_t used_count;
    size_t used[FORMULA_NAMES];
    char *unknown; /* the first name that the scope lacks */
    double spare;  /* what such a name stands for until the mistake is reported */
};

/* muparser calls this once for each name that is not a function or a constant. */
static double *bind_name(const char *name, void *context)
{
    struct formula *formula = context;
    struct formula_scope *scope = formula->scope;
    size_t index = 0;
    while (index < scope->count && !g_str_equal(scope->names[index], name))
        index++;
    if (index == scope->count && scope->new_names && index < FORMULA_NAMES)
        scope->names[scope->count++] = g_string_chunk_insert(scope->new_names, name);
    if (index == scope->count) {
        if (!formula->unknown)
            formula->unknown = g_strdup(name);
        return &formula->spare;
    }
    if (!formula_uses(formula, index))
        formula->used[formula->used_count++] = index;
    return &scope->values[index];
}

static gboolean fail_at(const char *text, size_t offset, const char *problem, GError **error)
{
    if (offset >= strlen(text))
        return fail(error, RULD_ERROR_INVALID, "position %zu, the end: %s", strlen(text) + 1,
                    problem);
    g_autofree char *cut = g_strndup(text + offset, 20);
    g_autofree char *near = g_utf8_make_valid(cut, -1);
    return fail(error, RULD_ERROR_INVALID, "position %zu, at \"%s\": %s", offset + 1, near,
                problem);
}

/* Refuses what muparser would take for something that the user did not mean. */
static gboolean check_characters(const char *text, GError **error)
{
    if (strlen(text) > FORMULA_CHARACTERS)
        return fail(error, RULD_ERROR_TOO_LARGE,
                    "a formula may have %d characters at most; a table holds more",
                    FORMULA_CHARACTERS);
    int depth = 0;
    for (size_t i = 0; text[i]; i++) {
        const char c = text[i];
        depth += (c == '(') - (c == ')');
        if (!g_ascii_isalnum(c) && !strchr(" \t\r\n_.,+-*/^()<>=!&|?:", c))
            return fail_at(text, i,
                           "a formula cannot hold this character (\"columns\" gives a long header "
                           "a short name)",
                           error);
        if (c == '=' && text[i + 1] != '=' && !(i && strchr("<>=!", text[i - 1])))
            return fail_at(text, i, "a formula does not assign; == compares", error);
        if (c == ',' && depth == 0)
            return fail_at(text, i, "a comma only separates arguments; write 1.5, not 1,5", error);
    }
    return TRUE;
}

static gboolean fail_unknown(const struct formula *formula, const char *text, GError **error)
{
    g_autofree char *pattern = g_strdup_printf("\\b%s\\b", formula->unknown);
    g_autoptr(GRegex) word = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int offset = 0;
    if (g_regex_match(word, text, 0, &match))
        g_match_info_fetch_pos(match, 0, &offset, NULL);
    g_autoptr(GString) problem = g_string_new(NULL);
    g_string_printf(problem, "\"%s\" is neither a function nor one of", formula->unknown);
    for (size_t i = 0; i < formula->scope->count; i++)
        g_string_append_printf(problem, "%s %s", i ? "," : "", formula->scope->names[i]);
    return fail_at(text, (size_t)offset, problem->str, error);
}

/* By muparser's error code. Its own messages pass through one buffer that all threads share. */
static const char *describe(int code)
{
    static const char *const problems[] = {
        [0] = "an operator cannot stand here",
        [2] = "the formula is cut short",
        [5] = "an operator is missing before this number",
        [6] = "an operator is missing before this name",
        [7] = "a parenthesis cannot stand here",
        [11] = "a closing parenthesis is missing",
        [14] = "the function has too many arguments",
        [15] = "the function has too few arguments",
        [25] = "the formula is empty",
        [33] = "a condition reads a ? b : c, and the : is missing",
    };
    const gboolean known = code >= 0 && code < (int)G_N_ELEMENTS(problems) && problems[code];
    return known ? problems[code] : "this is not understood";
}

struct formula *formula_new(const char *text, struct formula_scope *scope, GError **error)
{
    if (!check_characters(text, error))
        return NULL;
    g_autoptr(formula_auto) formula = g_new0(struct formula, 1);
    formula->scope = scope;
    formula->parser = mupCreate(muBASETYPE_FLOAT);
    mupSetVarFactory(formula->parser, bind_name, formula);
    mupSetExpr(formula->parser, text);
    int results = 0;
    mupEvalMulti(formula->parser, &results); /* it compiles on first use */
    if (formula->unknown)
        fail_unknown(formula, text, error);
    else if (mupError(formula->parser))
        fail_at(text, (size_t)mupGetErrorPos(formula->parser),
                describe(mupGetErrorCode(formula->parser)), error);
    else
        return g_steal_pointer(&formula);
    return NULL;
}

void formula_free(struct formula *formula)
{
    if (!formula)
        return;
    mupRelease(formula->parser);
    g_free(formula->unknown);
    g_free(formula);
}

gboolean formula_uses(const struct formula *formula, size_t variable)
{
    for (size_t i = 0; i < formula->used_count; i++)
        if (formula->used[i] == variable)
            return TRUE;
    return FALSE;
}

float formula_value(struct formula *formula)
{
    for (size_t i = 0; i < formula->used_count; i++)
        if (isnan(formula->scope->values[formula->used[i]]))
            return NAN;
    const double value = mupEval(formula->parser);
    return fabs(value) <= FLT_MAX ? (float)value : NAN;
}
