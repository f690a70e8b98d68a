/* Seeded writes, seals and deletions against a plain array that says what must be stored. */
#include "tests/unit/check.h"

#include "daemon/store/chunks.h"
#include "daemon/store/cursor.h"
#include "daemon/store/ledger.h"
#include "daemon/store/migrate.h"

#define RUNS 2
#define CLOCKS 1500
#define WIDTH 9 /* odd, and wide enough for several chunks */

struct world {
    struct store_reader reader;
    struct snapshot snapshot;
    GRand *random;
    gboolean present[RUNS][CLOCKS];
    float values[RUNS][CLOCKS][WIDTH];
};

static void write_some(struct world *world)
{
    g_auto(records_auto) written = {.width = WIDTH};
    g_autofree struct record *record = g_malloc0(record_size(WIDTH));
    const int spread = 1 << g_rand_int_range(world->random, 1, 9);
    record->run = (uint32_t)g_rand_int_range(world->random, 0, RUNS);
    for (record->clock = g_rand_int_range(world->random, 0, CLOCKS);
         record->clock < CLOCKS && written.count < 400;
         record->clock += g_rand_int_range(world->random, 1, spread)) {
        for (size_t i = 0; i < WIDTH; i++)
            record->values[i] = g_rand_boolean(world->random) ? (float)g_rand_double(world->random)
                                                              : value_absent();
        float *stored = world->values[record->run][record->clock];
        if (!world->present[record->run][record->clock])
            memcpy(stored, record->values, WIDTH * sizeof(float));
        values_merge(stored, record->values, WIDTH);
        world->present[record->run][record->clock] = TRUE;
        records_append(&written, record, 1, WIDTH);
    }
    records_overlay(&world->snapshot.tails[SERIES_READINGS], &written, 0, written.count);
}

static void seal(struct world *world)
{
    chunks_write(world->reader.sql, 1, &world->snapshot.tails[SERIES_READINGS]);
    records_clear(&world->snapshot.tails[SERIES_READINGS]);
}

static void delete_some(struct world *world)
{
    seal(world);
    const uint32_t run = (uint32_t)g_rand_int_range(world->random, 0, RUNS);
    const int from = g_rand_int_range(world->random, 0, CLOCKS);
    const int to = g_rand_int_range(world->random, from, CLOCKS);
    size_t expected = 0;
    for (int clock = from; clock <= to; clock++) {
        expected += world->present[run][clock];
        world->present[run][clock] = FALSE;
    }
    assert_int_equal(chunks_delete(world->reader.sql, 1, SERIES_READINGS, WIDTH,
                                   (struct position){from, run}, (struct position){to, run}),
                     expected);
}

static void check(struct world *world)
{
    const int from = g_rand_int_range(world->random, 0, CLOCKS);
    g_auto(cursor_auto) cursor =
        cursor_open(&world->reader, &world->snapshot, SERIES_READINGS, (struct position){from, 0});
    for (int index = from; index < RUNS * CLOCKS; index++) {
        const struct position at = {index % CLOCKS, (uint32_t)index / CLOCKS};
        if (!world->present[at.run][at.clock])
            continue;
        struct reading window[CURSOR_WINDOW];
        assert_true(cursor_window(&cursor, window) > 0);
        assert_int_equal(position_compare(window[0].at, at), 0);
        assert_memory_equal(window[0].values, world->values[at.run][at.clock],
                            WIDTH * sizeof(float));
        cursor_next(&cursor);
    }
    assert_null(cursor_peek(&cursor));

    g_auto(cursor_auto) seeker =
        cursor_open(&world->reader, &world->snapshot, SERIES_READINGS, POSITION_FIRST);
    for (int index = 0; index < RUNS * CLOCKS; index += g_rand_int_range(world->random, 1, 500)) {
        const struct position at = {index % CLOCKS, (uint32_t)index / CLOCKS};
        assert_int_equal(cursor_seek(&seeker, at) != NULL, world->present[at.run][at.clock]);
    }
}

static void what_is_read_is_what_was_written(void **state G_GNUC_UNUSED)
{
    g_autofree struct world *world = g_new0(struct world, 1);
    world->reader.sql = sql_open(":memory:", SQLITE_OPEN_READWRITE, NULL);
    assert_true(migrate(world->reader.sql, NULL));
    world->snapshot = (struct snapshot){.asset = 1, .tails[SERIES_READINGS].width = WIDTH};
    world->random = g_rand_new_with_seed(7);
    for (int round = 0; round < 600; round++) {
        const int choice = g_rand_int_range(world->random, 0, 20);
        if (choice == 0)
            delete_some(world);
        else if (choice < 6)
            seal(world);
        else
            write_some(world);
        check(world);
    }
    assert_true(sql_number(world->reader.sql, "SELECT count(*) FROM chunks", "") > RUNS);
    assert_true(sql_check(world->reader.sql, NULL));
    records_clear(&world->snapshot.tails[SERIES_READINGS]);
    g_rand_free(world->random);
    sql_close(world->reader.sql);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_is_read_is_what_was_written)};
    return cmocka_run_group_tests_name("chunks", tests, NULL, NULL);
}
