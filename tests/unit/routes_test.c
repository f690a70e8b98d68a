#include "tests/unit/check.h"

#include "daemon/embedded.h"
#include "daemon/http/routes.h"

static json_t *described_paths(void)
{
    const struct embedded_file *file = embedded_files;
    while (!g_str_has_suffix(file->path, "openapi.json"))
        file++;
    g_autoptr(json_t) document = json_read(file->bytes, file->size, NULL);
    return json_incref(json_object_get(document, "paths"));
}

static void the_description_has_every_route_with_its_roles_and_no_other(void **state G_GNUC_UNUSED)
{
    g_autoptr(json_t) paths = described_paths();
    for (const struct route *route = routes; route->path; route++) {
        g_autofree char *method = g_ascii_strdown(route->method, -1);
        json_t *item = json_object_get(paths, route->path);
        const json_t *roles = json_object_get(json_object_get(item, method), "x-roles");
        if (!roles)
            print_error("%s %s is not described\n", route->method, route->path);
        assert_non_null(roles);
        unsigned allowed = 0;
        for (size_t i = 0; i < json_array_size(roles); i++) {
            enum role role = 0;
            assert_true(role_from_name(json_string_value(json_array_get(roles, i)), &role, NULL));
            allowed |= role;
        }
        assert_int_equal(allowed, route->access & ACCESS_ANY_TOKEN);
        json_object_del(item, method);
        json_object_del(item, "parameters");
        if (json_object_size(item) == 0)
            json_object_del(paths, route->path);
    }
    g_autoptr(GString) left_over = json_write(paths);
    assert_string_equal(left_over->str, "{}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_description_has_every_route_with_its_roles_and_no_other)};
    return cmocka_run_group_tests_name("routes", tests, NULL, NULL);
}
