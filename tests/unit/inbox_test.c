/* What becomes of MQTT messages when their commit fails. */
#include "tests/unit/check.h"

#include "daemon/error.h"
#include "daemon/mqtt/inbox.h"

struct store {
    GHashTable *catalog;
    int refusal; /* the error for a commit that holds the asset "refused" */
    size_t rows, rejected;
};

static GHashTable *lend_catalog(void *store)
{
    return g_hash_table_ref(((struct store *)store)->catalog);
}

static gboolean commit(void *context, struct intake *given, GError **error)
{
    struct store *store = context;
    g_autoptr(intake_auto) intake = given;
    const struct batch *batch = intake->batches->len ? g_ptr_array_index(intake->batches, 0) : NULL;
    for (size_t i = 0; batch && i < batch->count; i++)
        if (g_str_equal(batch->rows[i].asset, "refused"))
            return fail(error, store->refusal, "no");
    store->rows += batch ? batch->count : 0;
    store->rejected += intake->rejected;
    return TRUE;
}

/* Delivers seven messages, of which one is refused and one is on a topic that is not configured. */
static gboolean deliver(struct store *store)
{
    g_autoptr(json_t) settings = json_pack("{ss s[s]}", "clock", "cycle", "sensors", "x");
    g_autoptr(schema_auto) schema = schema_from_json(settings, NULL);
    g_autoptr(GHashTable) catalog = store->catalog = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(catalog, "f", schema);
    const struct mqtt_sink sink = {.catalog = lend_catalog, .commit = commit, .context = store};
    struct inbox *inbox = inbox_new((char *[]){"in/{asset}=f", NULL}, &sink, NULL);
    char *const topics[] = {"in/a", "in/b", "in/c", "out/d", "in/refused", "in/e", "in/f"};
    char body[] = "{\"cycle\":1,\"x\":2}";
    for (size_t i = 0; i < G_N_ELEMENTS(topics); i++) {
        const struct mosquitto_message message = {
            .topic = topics[i], .payload = body, .payloadlen = sizeof body - 1};
        inbox_add(inbox, &message, 1);
    }
    const gboolean acknowledged = inbox_commit(inbox, NULL);
    inbox_free(inbox);
    return acknowledged;
}

static void a_message_that_can_never_be_stored_is_rejected_alone(G_GNUC_UNUSED void **state)
{
    struct store store = {.refusal = RULD_ERROR_CONFLICT};
    assert_true(deliver(&store));
    assert_int_equal(store.rows, 5);
    assert_int_equal(store.rejected, 1);
}

static void a_busy_store_leaves_the_messages_unacknowledged(G_GNUC_UNUSED void **state)
{
    struct store store = {.refusal = RULD_ERROR_BUSY};
    assert_false(deliver(&store));
    assert_int_equal(store.rejected, 0);
}

static void a_malformed_topic_is_refused(G_GNUC_UNUSED void **state)
{
    char *const topics[] = {"a/#/b", "a/{sensor}", "a/#=", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(topics); i++)
        assert_null(inbox_new((char *[]){topics[i], NULL}, &(struct mqtt_sink){0}, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_that_can_never_be_stored_is_rejected_alone),
        cmocka_unit_test(a_busy_store_leaves_the_messages_unacknowledged),
        cmocka_unit_test(a_malformed_topic_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
