/* A life as the model sees it: its running steps, in order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A view: whoever fills it owns the arrays. */
struct life {
    size_t steps;
    const float *values;    /* [steps, sensors] in engineering units; NaN is missing */
    const float *age;       /* [steps] in steps, 1 at a new asset's first; NaN is unknown */
    const int64_t *elapsed; /* [steps] operating steps since the first; gaps make it skip */
    int64_t end;            /* `elapsed` where the life ended, or was last known to run */
    bool failed;            /* RUL at step t is end - elapsed[t]; if censored, at least that */
};
