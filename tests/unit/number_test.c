#include "tests/unit/check.h"

#include "daemon/formats/clock.h"
#include "daemon/formats/number.h"

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float random_float(GRand *random)
{
    const uint32_t bits = g_rand_int(random);
    float value;
    memcpy(&value, &bits, sizeof value);
    if (isfinite(value) && bits % 4 == 0)
        return value;
    return (float)(g_rand_double_range(random, -1, 1) * pow(10, g_rand_int_range(random, -6, 14)));
}

static void assert_scans_as_strtod(const char *text)
{
    double value;
    const char *end = number_scan(text, '.', &value);
    assert_non_null(end);
    assert_string_equal(end, "");
    assert_int_equal(bits_of((float)value), bits_of((float)g_ascii_strtod(text, NULL)));
}

static void scanning_gives_the_float_that_strtod_does(G_GNUC_UNUSED void **state)
{
    static const char *const edges[] = {"0",
                                        "-0",
                                        "+1",
                                        ".5",
                                        "5.",
                                        "1e39",
                                        "1e-50",
                                        "1E+2",
                                        "1e99999999999999999999",
                                        "0.000000000000000000000000123",
                                        "16777217",
                                        "123456789012345678901234567890"};
    for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
        assert_scans_as_strtod(edges[i]);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 100000; i++) {
        /* Halfway between two floats is where a rough reading goes wrong. */
        const float below = random_float(random);
        const double tie = ((double)below + nextafterf(below, 0)) / 2;
        char text[64];
        g_snprintf(text, sizeof text, "%.*g", g_rand_int_range(random, 1, 21), tie);
        assert_scans_as_strtod(text);
    }
}

static void scanning_stops_where_the_number_does(G_GNUC_UNUSED void **state)
{
    double value;
    assert_string_equal(number_scan("2,5e", ',', &value), "e");
    assert_true(value == 2.5);
    assert_string_equal(number_scan("2,5", '.', &value), ",5");
    assert_null(number_scan("-.", '.', &value));
    assert_null(number_scan("nan", '.', &value));
}

static void floats_are_written_short_and_read_back(G_GNUC_UNUSED void **state)
{
    static const char *const shortest[] = {"0",   "-0",      "1",      "-0.125", "518.67",
                                           "0.1", "1200000", "0.0001", "1e+20",  "16777216"};
    char text[NUMBER_TEXT_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(shortest); i++) {
        assert_int_equal(number_to_text((float)g_ascii_strtod(shortest[i], NULL), text),
                         strlen(shortest[i]));
        assert_string_equal(text, shortest[i]);
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 100000; i++) {
        const float value = random_float(random);
        number_to_text(value, text);
        assert_int_equal(bits_of((float)g_ascii_strtod(text, NULL)), bits_of(value));
    }
}

static void times_are_written_as_glib_reads_them(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int i = 0; i < 5000; i++) {
        const int64_t grain = (int64_t)pow(1000, i % 3);
        const int64_t time = (int64_t)g_rand_double_range(random, -3e16, 2.5e17) / grain * grain;
        char text[CLOCK_TEXT_SIZE];
        clock_to_text(CLOCK_TIME, time, text);
        g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(text, NULL);
        assert_in_range(time - g_date_time_to_unix(parsed) * MICROSECONDS_PER_SECOND, 0, 999999);
        int64_t back;
        assert_true(clock_from_text(CLOCK_TIME, text, &back, NULL));
        assert_int_equal(back, time);
    }
}

static void the_api_takes_only_times_that_leave_nothing_open(G_GNUC_UNUSED void **state)
{
    static const char *const same[] = {"2024-11-03T04:00:00+01:00", "2024-11-03T04:00:00 01:00",
                                       "1730602800", "1730602800000", "1730602800000000999"};
    static const char *const refused[] = {"2024-11-03T03:00:00",
                                          "2024-11-03 03:00",
                                          "03/11/2024 03:00Z",
                                          "2024-02-30T00:00:00Z",
                                          "1e30",
                                          ""};
    int64_t time;
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++) {
        assert_true(clock_from_text(CLOCK_TIME, same[i], &time, NULL));
        assert_int_equal(time, 1730602800 * MICROSECONDS_PER_SECOND);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_false(clock_from_text(CLOCK_TIME, refused[i], &time, NULL));
    assert_false(clock_from_text(CLOCK_CYCLE, "1.5", &time, NULL));
    assert_false(clock_from_text(CLOCK_CYCLE, "-1", &time, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scanning_gives_the_float_that_strtod_does),
        cmocka_unit_test(scanning_stops_where_the_number_does),
        cmocka_unit_test(floats_are_written_short_and_read_back),
        cmocka_unit_test(times_are_written_as_glib_reads_them),
        cmocka_unit_test(the_api_takes_only_times_that_leave_nothing_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
