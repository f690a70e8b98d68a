#include "core/hme/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REACH 0.25F

/* The points of one box, as a stretch of the shared order, and the box's longest side. */
struct cell {
    size_t first, count;
    size_t side;
    float length;
};

static void enclose(const float *points, size_t width, const size_t *order, struct cell *cell,
                    float *box)
{
    float *low = box, *high = box + width;
    for (size_t i = 0; i < width; i++) {
        low[i] = INFINITY;
        high[i] = -INFINITY;
    }
    for (size_t n = cell->first; n < cell->first + cell->count; n++) {
        const float *point = points + order[n] * width;
        for (size_t i = 0; i < width; i++) {
            low[i] = point[i] < low[i] ? point[i] : low[i];
            high[i] = point[i] > high[i] ? point[i] : high[i];
        }
    }
    cell->side = 0;
    for (size_t i = 1; i < width; i++)
        if (high[i] - low[i] > high[cell->side] - low[cell->side])
            cell->side = i;
    cell->length = high[cell->side] - low[cell->side];
}

/* Cuts at the middle of the side, not at the median, so that gaps and stray points are cut out. */
static struct cell split(const float *points, size_t width, size_t *order, struct cell *cell,
                         const float *box)
{
    const double middle = ((double)box[cell->side] + box[width + cell->side]) / 2;
    size_t *members = order + cell->first;
    size_t kept = 0;
    for (size_t n = 0; n < cell->count; n++) {
        const size_t member = members[n];
        if (points[member * width + cell->side] < middle) {
            members[n] = members[kept];
            members[kept++] = member;
        }
    }
    const struct cell rest = {.first = cell->first + kept, .count = cell->count - kept};
    cell->count = kept;
    return rest;
}

bool support_fit(const float *points, size_t count, size_t width, float *boxes)
{
    size_t *order = calloc(count, sizeof *order);
    if (!order)
        return false;
    for (size_t n = 0; n < count; n++)
        order[n] = n;
    struct cell cells[SUPPORT_BOXES] = {{.count = count}};
    enclose(points, width, order, cells, boxes);
    for (size_t used = 1; used < SUPPORT_BOXES; used++) {
        size_t longest = 0;
        for (size_t c = 1; c < used; c++)
            if (cells[c].length > cells[longest].length)
                longest = c;
        float *box = boxes + longest * 2 * width, *added = boxes + used * 2 * width;
        /* Finer boxes would only trace the chance gaps between samples. */
        if (cells[longest].length < 4 * REACH) {
            memcpy(added, box, 2 * width * sizeof *box);
            continue;
        }
        cells[used] = split(points, width, order, &cells[longest], box);
        enclose(points, width, order, &cells[longest], box);
        enclose(points, width, order, &cells[used], added);
    }
    free(order);
    return true;
}

float support_at(const float *boxes, size_t width, const float *point)
{
    float nearest = INFINITY;
    for (size_t b = 0; b < SUPPORT_BOXES && nearest > 0; b++) {
        const float *low = boxes + b * 2 * width, *high = low + width;
        float squared = 0;
        for (size_t i = 0; i < width; i++) {
            const float below = low[i] - point[i], above = point[i] - high[i];
            const float outside = below > above ? below : above;
            squared += outside > 0 ? outside * outside : 0;
        }
        nearest = squared < nearest ? squared : nearest;
    }
    return expf(-nearest / (REACH * REACH));
}
