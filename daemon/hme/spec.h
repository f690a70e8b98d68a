/* What an engineer knows about a quantity, as docs/knowledge.md describes it. A spec never changes
 * and is reference counted, so any thread may use it; a calculator evaluates its formulas. */
#pragma once

#include "core/hme/lookup.h"
#include "core/hme/shape.h"
#include "daemon/formats/json.h"

#define SPEC_TABLE_VALUES 100000

/* In an expert's formula, the value of its table. */
#define SPEC_TABLE_VARIABLE "table"

struct spec_expert {
    const char *name;
    const char *formula;  /* or NULL */
    struct lookup lookup; /* its values are NULL without a table */
    float spread;         /* of a life law; 0 if not stated */
};

struct spec {
    json_t *json; /* as stated; share it only through json_deep_copy */
    const char *name;
    const char *unit; /* or NULL */
    const char *target;
    /* The inputs come first, then the variables that only the target uses. */
    size_t variables;
    const char **names;        /* [variables], then NULL: as formulas spell them */
    const char **columns;      /* [variables], then NULL: as files and fleets spell them */
    bool averaged[HME_INPUTS]; /* a life law reads the input's mean over the life */
    bool rul_input;            /* an expected value's residual is an input of the RUL model */
    struct spec_limit {
        const char *formula; /* or NULL */
        float value;         /* without a formula; infinite on an open side */
    } limits[2];
    struct hme_shape shape;
    struct spec_expert experts[HME_EXPERTS];
    GStringChunk *strings;
};

/* A mistake is reported with the expert and, in a formula, the position. */
struct spec *spec_from_json(const json_t *json, GError **error);
struct spec *spec_from_file(const char *path, GError **error);

struct spec *spec_ref(const struct spec *spec);
void spec_unref(struct spec *spec);

typedef struct spec spec_auto;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(spec_auto, spec_unref)

/* The input's index, or -1. */
ptrdiff_t spec_find_input(const struct spec *spec, const char *name);
