/* Each case is a body and what comes of it: its rows as "asset clock x y;", where a bad value is !
 * and an absent one _; or, after a question mark, a part of the refusal. */
#include "tests/unit/check.h"

#include <zlib.h>

#include "daemon/formats/clock.h"
#include "daemon/formats/csv_write.h"
#include "daemon/formats/gunzip.h"
#include "daemon/formats/payload.h"

#define T3 "2024-11-03T03:00:00Z"
#define ARRIVAL "2025-01-01T00:00:00Z"

struct example {
    const char *fleet; /* "c" has a cycle clock and "t" a time clock; NULL is lenient */
    const char *query;
    const char *body;
    const char *result;
};

static GHashTable *catalog;

static int set_up(G_GNUC_UNUSED void **state)
{
    static const char *const fleets[][2] = {
        {"c", "{\"clock\":\"cycle\",\"sensors\":[\"x\",\"y\"]}"},
        {"t", "{\"clock\":\"time\",\"step_seconds\":60,\"sensors\":[\"x\",\"y\"],\"tags\":{"
              "\"P1.X\":{\"asset\":\"p1\",\"sensor\":\"x\"},\"P2 "
              "Y\":{\"asset\":\"p2\",\"sensor\":\"y\"}}}"},
    };
    catalog = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)schema_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(fleets); i++) {
        g_autoptr(json_t) settings = json_loads(fleets[i][1], 0, NULL);
        g_hash_table_insert(catalog, (char *)fleets[i][0], schema_from_json(settings, NULL));
    }
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    g_hash_table_unref(catalog);
    return 0;
}

static struct intake *take_in(enum payload_format format, const struct example *example,
                              size_t size, GError **error)
{
    g_autoptr(GHashTable) options = g_uri_parse_params(example->query, -1, "&", 0, NULL);
    const struct payload payload = {.format = format,
                                    .bytes = example->body,
                                    .size = size,
                                    .fleet = example->fleet,
                                    .catalog = catalog,
                                    .options = options,
                                    .received_us = 1735689600 * MICROSECONDS_PER_SECOND,
                                    .lenient = !example->fleet};
    return payload_read(&payload, error);
}

static void describe_batch(GString *text, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_row *row = &batch->rows[i];
        char clock[CLOCK_TEXT_SIZE];
        clock_to_text(batch->schema->rules.clock, row->at.clock, clock);
        g_string_append_printf(text, "%s %s", row->asset, clock);
        if (row->at.run && row->at.run != RUN_UNSTATED)
            g_string_append_printf(text, "/%u", row->at.run);
        for (size_t sensor = 0; sensor < 2; sensor++) {
            const float value = batch_values(batch, i)[sensor];
            g_string_append(text, value_is_absent(value) ? " _" : isnan(value) ? " !" : " ");
            csv_append_float(text, value);
        }
        g_string_append_c(text, ';');
    }
}

static void assert_result(enum payload_format format, const struct example *example)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(intake_auto) intake = take_in(format, example, strlen(example->body), &error);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; intake && i < intake->batches->len; i++)
        describe_batch(text, g_ptr_array_index(intake->batches, i));
    g_autoptr(GString) refusals = g_string_new(error ? error->message : "");
    for (guint i = 0; intake && i < intake->rejections->len; i++) {
        const struct rejection *rejection = g_ptr_array_index(intake->rejections, i);
        g_string_append_printf(refusals, "%u: %s", rejection->line, rejection->reason);
    }
    g_auto(GStrv) expected = g_strsplit(example->result, "?", 2);
    const gboolean right =
        g_str_equal(text->str, expected[0]) &&
        (expected[1] ? strstr(refusals->str, expected[1]) != NULL : refusals->len == 0);
    if (!right)
        print_error("%s\ngave %s?%s\nnot  %s\n", example->body, text->str, refusals->str,
                    example->result);
    assert_true(right);
}

#define HEAD "asset,cycle,x,y\n"
#define SEMI "asset;cycle;x;y\n"
static const struct example tables[] = {
    {"c", "", "Y,CYCLE,Asset,x [bar]\r\n2,1,a,1.5\r\n\r\n,2.0,a,NaN", "a 1 1.5 2;a 2 ! _;"},
    {"c", "", "\xef\xbb\xbfsep=|\rasset|cycle|run|x\r a |1|2|true\r", "a 1/2 1 _;"},
    {"c", "",
     "Export, north\nAsset,a\n\n" HEAD ",,bar,(K)\n#1,1,1,2\n# note\n" HEAD
     "b,1,3,4\nTotal,,4,6\nEnd of file",
     "#1 1 1 2;b 1 3 4;"},
    {"c", "", HEAD "a,1,1,2\ny,x,cycle,asset\n4,3,2,a\n", "a 1 1 2;a 2 3 4;"},
    {"c", "", "asset cycle  x\na 1   2.5 \n", "a 1 2.5 _;"},
    {"c", "", SEMI "a;1;2,125;1.000\na;2;0,5;(3)\n", "a 1 2.125 1000;a 2 0.5 -3;"},
    {"c", "", SEMI "a;1;2.125;1 000.5\n", "a 1 2.125 1000.5;"},
    {"c", "", SEMI "a;1;2,125;1\n",
     "?line 2: column \"x\": \"2,125\" may be 2125 or 2.125; say ?decimal=point"},
    {"c", "decimal=comma", SEMI "a;1;2,125;1\n", "a 1 2.125 1;"},
    {"c", "", SEMI "a;1;2,5;1.5\n", "?has a decimal point"},
    {"c", "", HEAD "a,1,\"1,234.5\",\u22122\n", "a 1 1234.5 -2;"},
    {"c", "", HEAD "a,1,\uff12\uff0e\uff15,\uff13 bar\n", "a 1 2.5 3;"},
    {"c", "", HEAD "a,1,900 W,5%\na,2,1.2 kW,6%\n",
     "?line 3: column \"x\": \"1.2 kW\" has another unit"},
    {"c", "", HEAD "a,1,2,5,3\n", "?line 2: the row has 5 cells"},
    {"c", "", HEAD "a,1,2,5\na,2,2", "?line 3: the row has 3 cells"},
    {"c", "", HEAD "a,1,2,5\n\"a,2,2,5\n", "?line 3: a quote opens"},
    {"c", "", HEAD "a,1,1e39,2\n", "?line 2: \"x\" is 1e39"},
    {"c", "", HEAD "a,1.5,1,2\n", "?line 2: \"cycle\" must be a whole"},
    {"c", "", HEAD "a,one,Bad,Bad\na,2,1,2\n", "?line 2: \"cycle\" must be a whole"},
    {"c", "", HEAD ",1,1,2\n", "?line 2: the asset needs a name"},
    {"c", "", HEAD "a,1,,\n", "?no value"},
    {"c", "", HEAD "a,1,1x,2y\n", "?no value"},
    {"c", "", HEAD "a,1,null,\n", "a 1 ! _;"},
    {"c", "", HEAD, "?no rows"},
    {"c", "", "", "?empty"},
    {"c", "", "asset,cycle,z\na,1,2\n", "?\"z\" is neither a sensor"},
    {"c", "ignore=Z*", "asset,cycle,z1,x\na,1,2,3\n", "a 1 3 _;"},
    {"c", "", "asset,cycle,x,X\na,1,2,3\n", "?columns 3 and 4 both"},
    {"c", "", "asset,x\na,1\n", "?no column gives the cycle"},
    {"c", "count-rows=true", "asset,x\na,1\n", "?\"count-rows\" is unknown"},
    {"c", "map=tags.csv", HEAD "a,1,2,3\n", "?\"map\" is unknown"},
    {"c", "", "cycle,x\n1,1\n", "?no column gives the asset"},
    {"c", "asset=a&cycle_column=n&where=site=north", "n,site,x\n1,North,2\n2,south,3\n",
     "a 1 2 _;"},
    {"c", "", HEAD "caf\xe9,1,1,2\n", "?line 2: the text is not UTF-8"},
    {"c", "encoding=latin1", HEAD "caf\xe9,1,1,2\n", "café 1 1 2;"},
    {"c", "", "asset,cycle,x,x_quality,y\na,1,1,Bad,2\na,2,1,Good,2\n", "a 1 ! 2;a 2 1 2;"},
    {"c", "", "asset,cycle,sensor,value,quality\na,1,x,1,192\n", "??good-quality=NUMBER"},
    {"c", "good-quality=192", "asset,cycle,sensor,value,quality\na,1,x,1,192\na,1,Y,1,0\n",
     "a 1 1 _;a 1 _ !;"},
    {"t", "", "time,P1.X,P2 Y\n" T3 ",1,2\n", "p1 " T3 " 1 _;p2 " T3 " _ 2;"},
    {"t", "", "tag,time,value,unit\nP2 Y," T3 ",2,bar\n", "p2 " T3 " _ 2;"},
    {"t", "zone=UTC", "asset,date,time,x\na,2024-11-03,3:00 AM,1\n", "a " T3 " 1 _;"},
    {"t", "zone=UTC", "asset,date,hour,x\na,2024-11-03,03:00,1\n", "?is the time of day"},
    {"t", "zone=UTC", "asset,when,x\na,03/11/2024 03:00,1\na,13/11/2024,2\n",
     "a " T3 " 1 _;a 2024-11-13T00:00:00Z 2 _;"},
    {"t", "zone=UTC", "asset,time,x\na,13/11/2024,1\na,11/14/2024,2\n",
     "?line 3: \"11/14/2024\" is no date"},
    {"t", "zone=Europe/Berlin&repeated-hour=row-order",
     "asset,time,x\na,2024-10-27 03:00,1\na,2024-10-27 02:00,2\na,2024-10-27 02:00,3\n",
     "a 2024-10-27T02:00:00Z 1 _;a 2024-10-27T01:00:00Z 2 _;a 2024-10-27T00:00:00Z 3 _;"},
};

static const struct example documents[] = {
    {"c", "", "{\"asset\":17,\"cycle\":1,\"X\":1,\"y\":null}", "17 1 1 !;"},
    {"c", "",
     "[ "
     "{\"asset\":\"a\",\"cycle\":\"1\",\"run\":1,\"x\":\"2.5\"},\n{\"Asset\":\"a\",\"cycle\":2.0,"
     "\"x\":\"n/a\",\"y\":\"\"} ]",
     "a 1/1 2.5 _;a 2 ! _;"},
    {"c", "",
     "{\"asset\":\"a\",\"cycle\":1,\"x\":true}\r\n\r\n{\"asset\":\"b\",\"cycle\":1,\"y\":2}\n",
     "a 1 1 _;b 1 _ 2;"},
    {"c", "", "[{\"asset\":\"a\",\"cycle\":1,\"x\":1},{\"asset\":\"a\",\"cycle\":2,\"z\":1}]",
     "?row 2: \"z\" is neither"},
    {"c", "", "[{\"asset\":\"a\",\"cycle\":1,\"x\":1}", "?not valid JSON"},
    {"c", "", "[{\"asset\":\"a\",\"cycle\":1,\"x\":1},", "?not valid JSON"},
    {"c", "", "{\"asset\":\"a\",\"cycle\":1,\"x\":NaN}", "?send null"},
    {"c", "", "{\"asset\":\"a\",\"cycle\":1,\"x\":1e39}", "?row 1: \"x\" is 1e+39"},
    {"c", "", "{\"asset\":\"a\",\"cycle\":1,\"x\":[1]}", "?\"x\" must be a number"},
    {"c", "", "{\"asset\":\"a\",\"cycle\":1,\"x\":\"2,125\"}", "?send a plain number"},
    {"c", "", "{\"asset\":\"a\",\"cycle\":1.5,\"x\":1}", "?\"cycle\" must be a whole"},
    {"c", "", "{\"cycle\":1,\"x\":1}", "?\"asset\" is missing"},
    {"t", "", "{\"asset\":\"a\",\"x\":1}", "?\"time\" is missing"},
    {"c", "", "{\"asset\":\"a\",\"cycle\":1}", "?no value"},
    {"c", "", "[]", "?no value"},
    {"t", "", "{\"time\":1730602800000,\"P1.X\":1}", "p1 " T3 " 1 _;"},
    {"t", "",
     "{\"metrics\":[{\"name\":\"cpu\",\"fields\":{\"load\":1}},{\"name\":\"m\",\"tags\":{\"asset\":"
     "\"a\"},"
     "\"fields\":{\"x\":1,\"z\":2},\"timestamp\":1730602800}]}",
     "a " T3 " 1 _;?1: none of its fields"},
    {"t", "", "{\"name\":\"c\",\"tags\":{\"asset\":\"a\"},\"fields\":{\"x\":1}}",
     "?names the fleet \"c\""},
    {"t", "",
     "{\"timestamp\":1,\"values\":[{\"id\":\"P1.X\",\"v\":0,\"q\":false,\"t\":1730602800000}]}",
     "p1 " T3 " ! _;"},
    {NULL, "",
     "{\"fleet\":\"t\",\"asset\":\"a\",\"x\":1\n{\"fleet\":\"t\",\"asset\":\"b\",\"x\":1,\"z\":1}",
     "b " ARRIVAL " 1 _;?1: it is not valid JSON"},
};

static const struct example lines[] = {
    {NULL, "",
     "c,asset=a\\ b\\,c cycle=1i,x=-1.5e1,n=\"a \\\" ,\nb\",y=t\r\n# note\n\nc,asset=d,run=2 "
     "y=7u,cycle=2,x=NaN 5",
     "a b,c 1 -15 1;d 2/2 ! 7;"},
    {NULL, "", "t,asset=a x=1,y=2 1730602800000000000\nt,asset=a y=3,x=4\n",
     "a " T3 " 1 2;a " ARRIVAL " 4 3;"},
    {NULL, "precision=s", "t,asset=a x=1 1730602800", "a " T3 " 1 _;"},
    {NULL, "precision=ns", "t,asset=a x=1 1730602800", "?precision"},
    {NULL, "precision=s", "t,asset=a x=1 1730602800000000000", "?precision"},
    {NULL, "", "t,asset=a x=1 17306028", "?precision"},
    {NULL, "precision=week", "t,asset=a x=1 1", "?precision must be"},
    {NULL, "db=t", "opcua,asset=a x=1,Quality=\"StatusBadSensorFailure (0x808C0000)\"",
     "a " ARRIVAL " ! _;"},
    {NULL, "bucket=t", "m P1.X=1,P2\\ Y=2\nm,id=P1.X value=3\nm,asset=a,sensor=y value=4",
     "p1 " ARRIVAL " 1 _;p2 " ARRIVAL " _ 2;p1 " ARRIVAL " 3 _;a " ARRIVAL " _ 4;"},
    {NULL, "", "c,asset=a cycle=1,x=\"open\nc,asset=a cycle=2,x=2", "a 2 2 _;?1: the field \"x\""},
    {NULL, "", "c,asset=a cycle=1,x=1\ncpu,host=h load=1", "a 1 1 _;?2: there is no fleet \"cpu\""},
    {NULL, "", "c,asset=a cycle=1,x=1,5", "?not line protocol"},
    {NULL, "", "c,asset=a cycle=1,x=1 y=2", "?only a whole timestamp"},
    {NULL, "", "c,asset=a cycle=1,x=1e39", "?too large"},
    {NULL, "", "c,asset=a x=1", "?\"cycle\" is missing"},
    {NULL, "", "c cycle=1,x=1", "?\"asset\" is missing"},
    {NULL, "", "t,asset=a x=1,quality=192i", "?quality is a number"},
    {NULL, "", "\n", "?no value"},
};

static const struct suite {
    enum payload_format format;
    const struct example *examples;
    size_t count;
} suites[] = {
    {PAYLOAD_TABLE, tables, G_N_ELEMENTS(tables)},
    {PAYLOAD_JSON, documents, G_N_ELEMENTS(documents)},
    {PAYLOAD_LINES, lines, G_N_ELEMENTS(lines)},
};

static void each_example_gives_its_result(G_GNUC_UNUSED void **state)
{
    for (const struct suite *suite = suites; suite < suites + G_N_ELEMENTS(suites); suite++)
        for (size_t i = 0; i < suite->count; i++)
            assert_result(suite->format, &suite->examples[i]);
}

static void times_are_read_as_spelled_or_refused(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"", "2024-11-03 04:00:00.000+0100"},
        {"", "20241103T030000Z"},
        {"", "Sun, 03 Nov 2024 03:00:00 GMT"},
        {"", "Sun Nov  3 03:00:00 UTC 2024"},
        {"", "2024-11-02T22:00-05:00[America/Chicago]"},
        {"", "1730602800.0"},
        {"zone=Europe/Berlin", "03-Nov-24 04:00:00"},
        {"zone=Europe/Berlin", "3.11.2024 04:00"},
        {"zone=Europe/Berlin", "2024/11/03 04:00 CET"},
        {"zone=Europe/Berlin", "20241103040000"},
        {"zone=America/New_York", "November 2nd, 2024 11:00\u202fPM"},
        {"zone=%2B03:00&date-order=month-first", "11/3/24 6:00"},
        {"zone=UTC&time-unit=excel", "45599.125"},
        {"", "2024-11-03 03:00", "?zone=UTC"},
        {"zone=UTC", "03/11/2024 03:00", "?date-order=day-first"},
        {"zone=UTC", "24-11-03 03:00", "?date-order=year-first"},
        {"zone=UTC", "45599.125", "?time-unit=excel"},
        {"zone=UTC", "2024-11-03 04:00 CET", "never showed"},
        {"zone=UTC", "2024-11-31 03:00", "not a time"},
        {"zone=UTC", "2024-11-03 13:00 PM", "not a time"},
        {"zone=Europe/Berlin", "2024-03-31 02:30", "never showed"},
        {"zone=Europe/Berlin", "2024-10-27 02:30", "?repeated-hour=row-order"},
        {"zone=Mars/Olympus", T3, "is unknown"},
        {"zone=UTC%2B1", T3, "is unknown"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *body = g_strdup_printf("asset,time,x\na,\"%s\",1\n", cases[i][1]);
        g_autofree char *result =
            cases[i][2] ? g_strconcat("?", cases[i][2], NULL) : g_strdup("a " T3 " 1 _;");
        assert_result(PAYLOAD_TABLE, &(struct example){"t", cases[i][0], body, result});
    }
}

static void written_names_are_no_formulas_and_read_back(G_GNUC_UNUSED void **state)
{
    static const char *const letters[] = {"=", "+", "-", "@", "'", "\"", " ",
                                          ",", ";", "#", "a", "1", "é",  "\u00a0"};
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) name = g_string_new(NULL);
        for (int length = g_rand_int_range(random, 1, 5); length > 0; length--)
            g_string_append(name, letters[g_rand_int_range(random, 0, G_N_ELEMENTS(letters))]);
        g_autoptr(GString) body = g_string_new(NULL);
        csv_append_text(body, name->str);
        assert_null(strchr("=+-@", body->str[*body->str == '"']));
        g_string_append(g_string_prepend(body, HEAD), ",1,2,3\n");
        g_string_append(name, " 1 2 3;");
        assert_result(PAYLOAD_TABLE, &(struct example){"c", "", body->str, name->str});
    }
}

static void assert_sound(const struct intake *intake, const GError *error)
{
    assert_true(intake ? !error && (intake->batches->len || intake->rejected)
                       : g_utf8_validate(error->message, -1, NULL) && error->code < 500);
    for (guint i = 0; intake && i < intake->batches->len; i++) {
        const struct batch *batch = g_ptr_array_index(intake->batches, i);
        for (size_t row = 0; row < batch->count; row++) {
            assert_true(schema_check_name(batch->rows[row].asset, "asset", NULL));
            assert_false(isinf(batch_values(batch, row)[0]) || isinf(batch_values(batch, row)[1]));
        }
    }
}

static void damaged_bodies_give_sound_rows_or_a_refusal(G_GNUC_UNUSED void **state)
{
    static const char damage[] = ",;\"\\ \n\r\t=[]{}#-.e9:/(\xc3\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 30000; round++) {
        const struct suite *suite = &suites[round % 3];
        struct example example = suite->examples[g_rand_int_range(random, 0, (int)suite->count)];
        g_autoptr(GString) body = g_string_new(example.body);
        for (int edits = g_rand_int_range(random, 1, 4); edits > 0; edits--) {
            const gssize at = g_rand_int_range(random, 0, (int)body->len + 1);
            if (g_rand_boolean(random))
                g_string_insert_c(body, at, damage[g_rand_int_range(random, 0, sizeof damage)]);
            else
                g_string_erase(body, at, MIN(round % 7, (gssize)body->len - at));
        }
        g_autofree char *exact = g_memdup2(body->str, body->len + 1);
        example.body = exact;
        g_autoptr(GError) error = NULL;
        g_autoptr(intake_auto) intake = take_in(suite->format, &example, body->len, &error);
        assert_sound(intake, error);
    }
}

static void a_flood_of_bad_lines_is_cut_short(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) body = g_string_new(NULL);
    while (body->len < 400000)
        g_string_append(body, "x\n");
    assert_result(PAYLOAD_LINES,
                  &(struct example){NULL, "", body->str, "?more than 100000 lines are bad"});
}

static void gunzip_is_bounded_and_notices_a_cut(G_GNUC_UNUSED void **state)
{
    enum {
        SIZE = 200000
    };
    g_autofree char *plain = g_strnfill(SIZE, 'a');
    char packed[2000];
    z_stream stream = {.next_in = (Bytef *)plain,
                       .avail_in = SIZE,
                       .next_out = (Bytef *)packed,
                       .avail_out = 1000};
    deflateInit2(&stream, 9, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    const size_t size = stream.total_out;
    memcpy(packed + size, packed, size);
    g_autoptr(GString) twice = gunzip(packed, 2 * size, 2 * SIZE, NULL);
    assert_int_equal(strspn(twice->str, "a"), 2 * SIZE);
    g_autoptr(GError) error = NULL;
    assert_null(gunzip(packed, size, SIZE - 1, &error));
    assert_int_equal(error->code, 413);
    assert_null(gunzip(packed, size - 1, SIZE, NULL));
    assert_null(gunzip("", 0, SIZE, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_example_gives_its_result),
        cmocka_unit_test(times_are_read_as_spelled_or_refused),
        cmocka_unit_test(written_names_are_no_formulas_and_read_back),
        cmocka_unit_test(damaged_bodies_give_sound_rows_or_a_refusal),
        cmocka_unit_test(a_flood_of_bad_lines_is_cut_short),
        cmocka_unit_test(gunzip_is_bounded_and_notices_a_cut),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
