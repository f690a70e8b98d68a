/* Making sure that OpenBLAS is fast and right on this machine. */
#pragma once

#include <glib.h>

/* First thing in main. May start the program anew, with the same arguments. */
void blas_prepare(char **argv);

/* Compares its products with plain loops. */
gboolean blas_check(GError **error);
