#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "daemon/formats/safetensors.h"

static GBytes *example(void)
{
    g_autoptr(safetensors_auto) file = safetensors_new();
    json_object_set_new(safetensors_document(file), "sha256", json_string("a \"decoy\""));
    safetensors_add(file, "matrix", 2, 3, (const float[]){1, 2, 3, 4, 5, 6});
    safetensors_add(file, "broken", 0, 1, (const float[]){NAN});
    return safetensors_to_bytes(file);
}

static void gives_back_only_finite_tensors_of_the_right_shape(void **state)
{
    (void)state;
    g_autoptr(GBytes) bytes = example();
    g_autoptr(safetensors_auto) file = safetensors_from_bytes(bytes, NULL);
    assert_non_null(file);
    float values[6];
    assert_true(safetensors_get(file, "matrix", 2, 3, values, NULL));
    assert_true(values[0] == 1 && values[5] == 6);
    assert_false(safetensors_get(file, "matrix", 3, 2, values, NULL));
    assert_false(safetensors_get(file, "absent", 0, 1, values, NULL));
    assert_false(safetensors_get(file, "broken", 0, 1, values, NULL));
}

static void refuses_every_cut_and_every_changed_byte(void **state)
{
    (void)state;
    size_t size;
    g_autofree char *whole = g_bytes_unref_to_data(example(), &size);
    for (size_t at = 0; at < size; at++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) cut = g_bytes_new(whole, at);
        assert_null(safetensors_from_bytes(cut, &error));
        assert_non_null(strstr(error->message, at > 8 ? "cut short" : "not a model file"));
        whole[at] ^= 1;
        g_autoptr(GBytes) changed = g_bytes_new(whole, size);
        whole[at] ^= 1;
        assert_null(safetensors_from_bytes(changed, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_back_only_finite_tensors_of_the_right_shape),
        cmocka_unit_test(refuses_every_cut_and_every_changed_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
