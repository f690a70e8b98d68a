/* Which of a fleet's sensors a spec's variables are. */
#pragma once

#include "daemon/formats/schema.h"
#include "daemon/hme/formula.h"
#include "daemon/hme/spec.h"

/* In a life law, the input that is the asset's age. */
#define BINDING_AGE_NAME "age"

struct binding {
    size_t count;
    ptrdiff_t sensor[FORMULA_NAMES]; /* -1 for the age */
};

/* Binds every variable or, for a life law, the inputs. Fails with the name of a missing sensor. */
gboolean binding_find(struct binding *binding, const struct spec *spec, const struct schema *schema,
                      gboolean life_law, GError **error);

/* values: [sensors]. variables: [count]. */
void binding_apply(const struct binding *binding, const float *values, float age, float *variables);
