#include "core/rul/clusters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/nn/dense.h"
#include "core/nn/vector.h"

#define MOST_CELLS 32
#define ROWS_PER_CELL 40
#define ROUNDS 12
#define DONORS 128
#define APART 2.5 /* between centres, in the sum of both cells' deviations along that line */
#define LEAST_SHARE 0.004             /* of the rows, for a cell to count */
#define LEAST_PROGRESS_DEVIATION 0.12 /* steps drawn evenly from lives have 0.29 */

struct cells {
    size_t rows, width, count;
    float *points;  /* [rows, width] standardised */
    float *centres; /* [count, width] */
    float *scores;  /* [rows, MOST_CELLS] a point's product with each centre */
    float *scratch; /* [width, MOST_CELLS] */
    uint8_t *of;    /* [rows] */
    size_t size[MOST_CELLS];
    uint8_t group[MOST_CELLS]; /* the first cell of those joined with this one, or NO_CLUSTER */
};

static float *centre(const struct cells *cells, size_t cell)
{
    return cells->centres + cell * cells->width;
}

static float squared_distance(const float *a, const float *b, size_t width)
{
    float sum = 0;
    for (size_t i = 0; i < width; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

/* The mean squared difference over the sensors that both have; huge if they share none. */
static float shared_distance(const float *a, const float *b, size_t width)
{
    float sum = 1e-3F, shared = 1e-9F;
    for (size_t i = 0; i < width; i++) {
        const float difference = a[i] - b[i];
        sum += isnan(difference) ? 0 : difference * difference;
        shared += !isnan(difference);
    }
    return sum / shared;
}

/* Fills a row's holes from the likest of some other rows. A mean in their place would lie between
 * the clusters, and make one of its own. */
static void fill_holes(struct cells *cells, float *point)
{
    const size_t width = cells->width, spacing = cells->rows / DONORS + 1;
    float distances[DONORS];
    bool measured = false;
    for (size_t i = 0; i < width; i++) {
        if (!isnan(point[i]))
            continue;
        float least = INFINITY, value = 0;
        for (size_t donor = 0; donor * spacing < cells->rows; donor++) {
            const float *other = cells->points + donor * spacing * width;
            if (!measured)
                distances[donor] = shared_distance(point, other, width);
            if (!isnan(other[i]) && distances[donor] < least) {
                least = distances[donor];
                value = other[i];
            }
        }
        point[i] = value;
        measured = true;
    }
}

/* Values are spread over their rounding, or the steps of a coarse sensor would pass for groups. */
static void standardise(struct cells *cells, const struct sample *sample, bool few_valued_too)
{
    struct random random = {0};
    for (size_t i = 0; i < cells->rows * cells->width; i++) {
        const struct sensor_summary *summary = &sample->summaries[i % cells->width];
        const bool used = summary->deviation > 0 && (few_valued_too || !summary->few_valued);
        const float rounding =
            summary->few_valued ? 0 : summary->resolution * ((float)random_uniform(&random) - 0.5F);
        cells->points[i] =
            used ? (sample->values[i] - summary->mean + rounding) / summary->deviation : 0;
    }
    for (size_t row = 0; row < cells->rows; row++)
        fill_holes(cells, cells->points + row * cells->width);
}

/* k-means++: each further centre is a point drawn by its squared distance from those before. */
static void seed_centres(struct cells *cells, size_t most)
{
    struct random random = {0};
    float *nearest = cells->scores;
    for (size_t row = 0; cells->count < most;) {
        float *added = centre(cells, cells->count++);
        memcpy(added, cells->points + row * cells->width, cells->width * sizeof *added);
        double total = 0;
        for (size_t i = 0; i < cells->rows; i++) {
            const float distance =
                squared_distance(cells->points + i * cells->width, added, cells->width);
            nearest[i] = cells->count == 1 ? distance : at_most(nearest[i], distance);
            total += nearest[i];
        }
        if (total == 0)
            return;
        total *= random_uniform(&random);
        for (row = 0; row + 1 < cells->rows && (total -= nearest[row]) >= 0;)
            row++;
    }
}

static void score(struct cells *cells)
{
    for (size_t i = 0; i < cells->width; i++)
        for (size_t cell = 0; cell < cells->count; cell++)
            cells->scratch[i * cells->count + cell] = centre(cells, cell)[i];
    memset(cells->scores, 0, cells->rows * cells->count * sizeof(float));
    matrix_add_product(cells->rows, cells->width, cells->count, cells->points, cells->scratch,
                       cells->scores);
}

/* One round of Lloyd's algorithm. */
static void refine(struct cells *cells)
{
    const size_t width = cells->width;
    float half_norm[MOST_CELLS];
    for (size_t cell = 0; cell < cells->count; cell++)
        half_norm[cell] = vector_dot(centre(cells, cell), centre(cells, cell), width) / 2;
    score(cells);
    memset(cells->size, 0, sizeof cells->size);
    memset(cells->scratch, 0, cells->count * width * sizeof(float));
    for (size_t row = 0; row < cells->rows; row++) {
        float *point = cells->points + row * width, *nearness = cells->scores + row * cells->count;
        vector_add(nearness, half_norm, -1, cells->count);
        const size_t cell = cells->of[row] = (uint8_t)vector_largest(nearness, cells->count);
        cells->size[cell]++;
        vector_add(cells->scratch + cell * width, point, 1, width);
    }
    for (size_t cell = 0; cell < cells->count; cell++)
        for (size_t i = 0; cells->size[cell] && i < width; i++)
            centre(cells, cell)[i] = cells->scratch[cell * width + i] / (float)cells->size[cell];
}

static void join(struct cells *cells, size_t a, size_t b)
{
    const uint8_t first = cells->group[a], second = cells->group[b];
    for (size_t cell = 0; cell < cells->count; cell++)
        if (cells->group[cell] == first || cells->group[cell] == second)
            cells->group[cell] = first < second ? first : second;
}

static void join_touching(struct cells *cells)
{
    /* along[a][b]: the points of a, projected on the line from its centre to that of b. */
    struct moments along[MOST_CELLS][MOST_CELLS] = {0};
    score(cells);
    for (size_t row = 0; row < cells->rows; row++) {
        const float *scores = cells->scores + row * cells->count;
        for (size_t other = 0; other < cells->count; other++)
            moments_add(&along[cells->of[row]][other], scores[other] - scores[cells->of[row]]);
    }
    for (size_t a = 0; a < cells->count; a++) {
        const bool counts = cells->size[a] >= 3 && cells->size[a] >= LEAST_SHARE * cells->rows;
        cells->group[a] = counts ? (uint8_t)a : NO_CLUSTER;
        for (size_t b = 0; counts && b < a; b++)
            if (cells->group[b] != NO_CLUSTER &&
                squared_distance(centre(cells, a), centre(cells, b), cells->width) <
                    APART * (moments_deviation(&along[a][b]) + moments_deviation(&along[b][a])))
                join(cells, a, b);
    }
}

static void drop_stages_of_life(struct cells *cells, const struct sample *sample)
{
    struct moments progress[MOST_CELLS] = {0};
    for (size_t row = 0; row < cells->rows; row++)
        if (cells->group[cells->of[row]] != NO_CLUSTER)
            moments_add(&progress[cells->group[cells->of[row]]], sample->progress[row]);
    for (size_t cell = 0; cell < cells->count; cell++)
        if (cells->group[cell] != NO_CLUSTER &&
            moments_deviation(&progress[cells->group[cell]]) < LEAST_PROGRESS_DEVIATION)
            cells->group[cell] = NO_CLUSTER;
}

static size_t count_groups(const struct cells *cells)
{
    size_t groups = 0;
    for (size_t cell = 0; cell < cells->count; cell++)
        groups += cells->group[cell] == cell;
    return groups;
}

/* Ward's method: starting from single cells, joins the two groups that add the least variance. */
static void join_until(struct cells *cells, size_t wanted)
{
    for (size_t cell = 0; cell < cells->count; cell++)
        cells->group[cell] = cells->size[cell] ? (uint8_t)cell : NO_CLUSTER;
    while (count_groups(cells) > wanted) {
        size_t kept = 0, added = 0;
        double least = INFINITY;
        for (size_t a = 0; a < cells->count; a++)
            for (size_t b = a + 1; cells->group[a] == a && b < cells->count; b++) {
                const double cost =
                    squared_distance(centre(cells, a), centre(cells, b), cells->width) /
                    (1.0 / (double)cells->size[a] + 1.0 / (double)cells->size[b]);
                if (cells->group[b] == b && cost < least) {
                    least = cost;
                    kept = a;
                    added = b;
                }
            }
        cells->size[kept] += cells->size[added];
        for (size_t i = 0; i < cells->width; i++)
            centre(cells, kept)[i] += (centre(cells, added)[i] - centre(cells, kept)[i]) *
                                      (float)cells->size[added] / (float)cells->size[kept];
        join(cells, kept, added);
    }
}

/* Numbers the groups by their means of the first sensor that tells them all well apart or, failing
 * that, of the one that does so best. */
static void number_groups(const struct cells *cells, uint8_t number[MOST_CELLS])
{
    double best = -1;
    for (size_t i = 0; i < cells->width && best < APART; i++) {
        struct moments of[MOST_CELLS] = {0};
        for (size_t row = 0; row < cells->rows; row++)
            if (cells->group[cells->of[row]] != NO_CLUSTER)
                moments_add(&of[cells->group[cells->of[row]]],
                            cells->points[row * cells->width + i]);
        uint8_t rank[MOST_CELLS] = {0};
        double closest = INFINITY;
        for (size_t a = 0; a < cells->count; a++)
            for (size_t b = 0; of[a].count > 0 && b < a; b++) {
                if (of[b].count == 0)
                    continue;
                rank[of[a].mean < of[b].mean ? b : a]++;
                const double width = moments_deviation(&of[a]) + moments_deviation(&of[b]);
                closest = fmin(closest, fabs(of[a].mean - of[b].mean) / (width + 1e-6));
            }
        if (closest > best) {
            best = closest;
            memcpy(number, rank, sizeof rank);
        }
    }
}

static size_t find(struct cells *cells, const struct sample *sample, size_t wanted, uint8_t *labels)
{
    size_t most = cells->rows / ROWS_PER_CELL + 1;
    most = most > MOST_CELLS ? MOST_CELLS : most < wanted ? wanted : most;
    cells->count = 0;
    seed_centres(cells, most);
    for (size_t round = 0; round < ROUNDS; round++)
        refine(cells);
    join_touching(cells);
    drop_stages_of_life(cells, sample);
    const size_t found = count_groups(cells);
    if (!wanted)
        wanted = found > MOST_REGIMES ? MOST_REGIMES : found ? found : 1;
    if (found != wanted || wanted == 1)
        join_until(cells, wanted);

    uint8_t number[MOST_CELLS] = {0};
    number_groups(cells, number);
    for (size_t row = 0; row < cells->rows; row++) {
        const uint8_t group = cells->group[cells->of[row]];
        labels[row] = group == NO_CLUSTER ? NO_CLUSTER : number[group];
    }
    return count_groups(cells);
}

size_t clusters_find(const struct sample *sample, size_t wanted, uint8_t *labels)
{
    const size_t rows = sample->rows, width = sample->sensors;
    struct cells cells = {.rows = rows, .width = width};
    cells.points = calloc((rows + 2 * MOST_CELLS) * width + rows * MOST_CELLS, sizeof(float));
    cells.of = calloc(rows, 1);
    size_t count = 0;
    if (cells.points && cells.of) {
        cells.centres = cells.points + rows * width;
        cells.scratch = cells.centres + MOST_CELLS * width;
        cells.scores = cells.scratch + MOST_CELLS * width;
        /* Few-valued sensors split true conditions, so they are the last resort. */
        for (int resort = 0; resort < 2 && count < (wanted ? wanted : 1); resort++) {
            standardise(&cells, sample, resort);
            count = find(&cells, sample, wanted, labels);
        }
    }
    free(cells.points);
    free(cells.of);
    return count;
}
