/* A user's formula, compiled by muparser. A formula and its scope belong to one thread at a time.
 */
#pragma once

#include <glib.h>

#define FORMULA_CHARACTERS 4000
#define FORMULA_NAMES 100

/* The variables that formulas may use. It must outlive them, and must not move. */
struct formula_scope {
    size_t count;
    const char *names[FORMULA_NAMES];
    double values[FORMULA_NAMES];
    GStringChunk *new_names; /* if set, an unknown name joins the scope and is kept here */
};

struct formula;

/* A mistake is reported with its position in the text. */
struct formula *formula_new(const char *text, struct formula_scope *scope, GError **error);
void formula_free(struct formula *formula);

typedef struct formula formula_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(formula_auto, formula_free)

gboolean formula_uses(const struct formula *formula, size_t variable);

/* The value at the scope's present values. NaN if it is not finite as a float, or if a variable
 * that it uses is NaN, so that a condition never takes a missing value for false. */
float formula_value(struct formula *formula);
