#include "daemon/fleet/alarm_book.h"

#include "daemon/store/alarm_log.h"

struct entry {
    struct alarm_book *book;
    struct alarm_row row;
    char *document, *notification;
    char **targets;
    completion *done;
    void *data;
};

static void free_entry(void *data)
{
    struct entry *entry = data;
    g_free(entry->document);
    g_free(entry->notification);
    g_strfreev(entry->targets);
    g_free(entry);
}

struct alarm_book *alarm_book_new(struct site *site)
{
    struct alarm_book *book = g_new(struct alarm_book, 1);
    *book = (struct alarm_book){.site = site,
                                .active = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
                                                                (GDestroyNotify)alarm_free)};
    return book;
}

void alarm_book_free(struct alarm_book *book)
{
    g_queue_clear_full(&book->failed, free_entry);
    g_hash_table_unref(book->active);
    g_strfreev(book->targets);
    g_free(book);
}

struct alarm **alarm_slot(struct fleet *fleet, struct asset *asset, enum alarm_kind kind)
{
    return asset ? &asset->alarms[kind] : &fleet->feed_alarm;
}

static struct alarm **slot_of(const struct site *site, const struct alarm *alarm)
{
    struct fleet *fleet = site_fleet_by_id(site, alarm->fleet);
    struct asset *asset = site_asset(site, alarm->asset);
    return fleet && (asset || alarm->kind == ALARM_FEED) ? alarm_slot(fleet, asset, alarm->kind)
                                                         : NULL;
}

static void load_alarm(const struct alarm_row *row, json_t *document, void *context)
{
    struct alarm_book *book = context;
    struct alarm *alarm = alarm_from_document(document);
    alarm->fleet = row->fleet;
    alarm->asset = row->asset;
    alarm->at = row->at;
    g_hash_table_insert(book->active, &alarm->id, alarm);
    struct alarm **slot = slot_of(book->site, alarm);
    if (slot && !*slot)
        *slot = alarm;
    else
        alarm_book_clear(book, alarm, "deleted");
}

void alarm_book_load(struct alarm_book *book, struct store_reader *reader)
{
    book->last_id = store_last_alarm(reader);
    store_visit_active_alarms(reader, load_alarm, book);
}

static gboolean save(struct store *store, void *data, G_GNUC_UNUSED GError **error)
{
    const struct entry *entry = data;
    store_save_alarm(store, &entry->row, entry->document);
    for (char **target = entry->targets; target && *target; target++)
        store_queue_notification(store, *target, entry->notification);
    return TRUE;
}

static void saved(void *data, const GError *error)
{
    struct entry *entry = data;
    struct alarm_book *book = entry->book;
    book->unsaved--;
    if (entry->done)
        entry->done(entry->data, error);
    entry->done = NULL;
    if (error) {
        g_queue_push_tail(&book->failed, entry);
        return;
    }
    if (entry->targets && book->queued)
        book->queued(book->queued_data);
    free_entry(entry);
}

static void submit(struct entry *entry)
{
    entry->book->unsaved++;
    store_submit(
        entry->book->site->store,
        &(struct store_write){.kind = WRITE_VITAL, .apply = save, .done = saved, .data = entry});
}

static void submit_failed(struct alarm_book *book)
{
    for (struct entry *entry; (entry = g_queue_pop_head(&book->failed));)
        submit(entry);
}

void alarm_book_record(struct alarm_book *book, const struct alarm *alarm, const char *event,
                       completion *done, void *data)
{
    g_autoptr(json_t) document = alarm_document(alarm);
    g_autoptr(json_t) notification = json_pack("{s:s, s:O}", "event", event, "alarm", document);
    /* Receivers hear that an alarm is shelved, and then nothing until that is over. */
    const gboolean cleared = json_stated(document, "cleared") != NULL;
    const gboolean silent = alarm->shelved_until_us && !cleared && !g_str_equal(event, "shelved");
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){
        .book = book,
        .row = {.id = alarm->id,
                .fleet = alarm->fleet,
                .asset = alarm->asset,
                .active = !cleared,
                .at = alarm->at},
        .document = g_strdup(alarm->text),
        .notification = g_string_free(json_write(notification), FALSE),
        .targets = silent ? NULL : g_strdupv(book->targets),
        .done = done,
        .data = data,
    };
    submit_failed(book); /* they are older */
    submit(entry);
    site_announce(book->site, "alarm", alarm->fleet, alarm->asset, notification);
    if (alarm->asset)
        site_announce_asset(book->site, alarm->fleet, alarm->asset);
}

struct alarm *alarm_book_raise(struct alarm_book *book, struct fleet *fleet, struct asset *asset,
                               enum alarm_kind kind, enum alarm_level level, json_t *facts)
{
    struct alarm **slot = alarm_slot(fleet, asset, kind);
    struct alarm *alarm = *slot;
    const char *event = alarm && level < alarm->level ? "eased" : "escalated";
    if (!alarm) {
        event = "raised";
        alarm = *slot = alarm_new(++book->last_id, kind, fleet->name, asset ? asset->name : NULL,
                                  g_get_real_time());
        alarm->fleet = fleet->id;
        g_hash_table_insert(book->active, &alarm->id, alarm);
        if (asset) {
            alarm->asset = asset->id;
            alarm->at = asset->track->now.at;
            alarm->life = asset->track->now.life;
        }
    }
    alarm_set_level(alarm, level, facts);
    alarm_book_record(book, alarm, event, NULL, NULL);
    return alarm;
}

void alarm_book_clear(struct alarm_book *book, struct alarm *alarm, const char *reason)
{
    if (!alarm)
        return;
    struct alarm **slot = slot_of(book->site, alarm);
    if (slot && *slot == alarm)
        *slot = NULL;
    alarm_clear(alarm, reason, g_get_real_time());
    alarm_book_record(book, alarm, "cleared", NULL, NULL);
    g_hash_table_remove(book->active, &alarm->id);
}

void alarm_book_tick(struct alarm_book *book, int64_t now_us)
{
    submit_failed(book);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, book->active);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct alarm *alarm = value;
        if (alarm->shelved_until_us && alarm->shelved_until_us <= now_us) {
            alarm_shelve(alarm, 0, NULL, NULL);
            alarm_book_record(book, alarm, "unshelved", NULL, NULL);
        }
    }
}
