#include "core/hme/lookup.h"

#include <math.h>

struct place {
    size_t cell;
    double fraction;
};

static struct place locate(const struct lookup_axis *axis, const double *inputs)
{
    const double value = inputs[axis->input];
    size_t low = 0, high = axis->count - 1;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (value < axis->points[middle])
            high = middle;
        else
            low = middle;
    }
    const double fraction = (value - axis->points[low]) / (axis->points[high] - axis->points[low]);
    return (struct place){low, isnan(value) ? NAN : fmin(fmax(fraction, 0), 1)};
}

static double interpolate(const double *values, struct place at)
{
    return (1 - at.fraction) * values[at.cell] + at.fraction * values[at.cell + 1];
}

double lookup_value(const struct lookup *lookup, const double *inputs)
{
    const struct place row = locate(&lookup->rows, inputs);
    const size_t width = lookup->columns.count;
    if (!width)
        return interpolate(lookup->values, row);
    const struct place column = locate(&lookup->columns, inputs);
    const double *first = lookup->values + row.cell * width;
    const double pair[] = {interpolate(first, column), interpolate(first + width, column)};
    return interpolate(pair, (struct place){0, row.fraction});
}
