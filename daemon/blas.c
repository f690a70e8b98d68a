#include "daemon/blas.h"

#include <cblas.h>
#include <math.h>
#include <unistd.h>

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

enum {
    ROWS = 19,
    COLUMNS = 37,
    DEPTH = 43
};

static gboolean product_is_right(const float *a, const float *b, gboolean transposed)
{
    float product[ROWS * COLUMNS];
    cblas_sgemm(CblasRowMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans, ROWS, COLUMNS,
                DEPTH, 1, a, DEPTH, b, transposed ? DEPTH : COLUMNS, 0, product, COLUMNS);
    for (size_t cell = 0; cell < G_N_ELEMENTS(product); cell++) {
        const size_t column = cell % COLUMNS;
        float sum = 0;
        for (size_t k = 0; k < DEPTH; k++)
            sum += a[cell / COLUMNS * DEPTH + k] *
                   b[transposed ? column * DEPTH + k : k * COLUMNS + column];
        if (!(fabsf(product[cell] - sum) < 1e-3f))
            return FALSE;
    }
    return TRUE;
}

gboolean blas_check(GError **error)
{
    float values[(ROWS + COLUMNS) * DEPTH];
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = sinf((float)i);
    const float *second = values + (size_t)ROWS * DEPTH;
    return (product_is_right(values, second, FALSE) && product_is_right(values, second, TRUE)) ||
           fail(error, RULD_ERROR_FAILED,
                "OpenBLAS's %s kernel multiplies wrongly here; choose another with "
                "OPENBLAS_CORETYPE",
                openblas_get_corename());
}
