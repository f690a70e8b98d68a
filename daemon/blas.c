#include "daemon/blas.h"

#include <cblas.h>
#include <unistd.h>

#include "core/nn/dense.h"
#include "core/nn/vector.h"
#include "daemon/error.h"

/* OpenBLAS before 0.3.25 takes recent Intel processors for a Pentium 4. It reads its environment
 * before main, so only a new start can tell it better. */
static void leave_fallback(char **argv)
{
#ifdef __x86_64__
    if (g_getenv("OPENBLAS_CORETYPE") ||
        g_ascii_strcasecmp(openblas_get_corename(), "Prescott") != 0 ||
        !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return;
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_setenv("OPENBLAS_CORETYPE", "Haswell", TRUE);
    if (program)
        execv(program, argv);
#else
    (void)argv;
#endif
}

void blas_prepare(char **argv)
{
    leave_fallback(argv);
    /* Our threads call BLAS side by side; its own would make them wait for each other. */
    openblas_set_num_threads(1);
}

/* OpenBLAS has other code for each shape and transposition. These reach what the layers use: one
 * row, ragged edges, whole vectors, and a product too large for the small-matrix kernels. */
static const struct shape {
    size_t rows, inner, columns;
} shapes[] = {{1, 95, 32}, {5, 60, 240}, {19, 43, 37}, {64, 16, 2}, {64, 32, 64}, {104, 101, 99}};

#define MOST_CELLS 16384

/* The factors are small whole numbers, so that the right product is exact. */
static gboolean products_are_right(struct shape shape, const float *a, const float *b)
{
    const size_t rows = shape.rows, inner = shape.inner, columns = shape.columns;
    const size_t cells = rows * columns;
    g_autofree float *right = g_new0(float, cells), *got = g_new0(float, cells);
    g_autofree float *turned = g_new(float, MOST_CELLS);
    for (size_t cell = 0; cell < rows * inner; cell++)
        vector_add(right + cell / inner * columns, b + cell % inner * columns, a[cell], columns);

    matrix_add_product(rows, inner, columns, a, b, got);
    cblas_somatcopy(CblasRowMajor, CblasTrans, (int)rows, (int)inner, 1, a, (int)inner, turned,
                    (int)rows);
    matrix_add_outer(inner, rows, columns, turned, b, got);
    vector_add(got, right, -2, cells);
    if (vector_dot(got, got, cells) != 0)
        return FALSE;
    cblas_somatcopy(CblasRowMajor, CblasTrans, (int)inner, (int)columns, 1, b, (int)columns, turned,
                    (int)inner);
    matrix_transposed_product(rows, inner, columns, a, turned, got);
    vector_add(got, right, -1, cells);
    return vector_dot(got, got, cells) == 0;
}

gboolean blas_check(GError **error)
{
    g_autofree float *values = g_new(float, 2 * MOST_CELLS);
    struct random random = {1};
    for (size_t i = 0; i < 2 * MOST_CELLS; i++)
        values[i] = (float)random_below(&random, 17) - 8;
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (!products_are_right(shapes[i], values, values + MOST_CELLS))
            return fail(error, RULD_ERROR_FAILED,
                        "OpenBLAS's %s kernel multiplies wrongly on this processor; choose "
                        "another, as with OPENBLAS_CORETYPE=Haswell",
                        openblas_get_corename());
    return TRUE;
}
