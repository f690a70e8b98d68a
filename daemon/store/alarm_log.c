#include "daemon/store/alarm_log.h"

#include "daemon/store/ledger.h"

void store_save_alarm(struct store *store, const struct alarm_row *row, const char *document)
{
    struct ledger *ledger = store_ledger(store);
    if (ledger_fleet(ledger, row->fleet, NULL))
        sql_run(ledger->sql, "INSERT OR REPLACE INTO alarms VALUES (?, ?, ?, ?, ?, ?, ?)",
                "iuuuuit", row->id, row->fleet, row->asset, (uint32_t)row->active, row->at.run,
                row->at.clock, document);
}

int64_t store_last_alarm(struct store_reader *reader)
{
    return sql_number(reader->sql, "SELECT seq FROM sqlite_sequence WHERE name = 'alarms'", "");
}

#define ALARM_COLUMNS "SELECT id, fleet, asset, active, run, clock, document FROM alarms "

static void visit_rows(struct sql *sql, sql_rows *rows, alarm_visit *visit, void *context)
{
    while (sql_next(sql, rows)) {
        const struct alarm_row row = {
            .id = sqlite3_column_int64(rows, 0),
            .fleet = (uint32_t)sqlite3_column_int(rows, 1),
            .asset = (uint32_t)sqlite3_column_int(rows, 2),
            .active = sqlite3_column_int(rows, 3),
            .at = {.run = (uint32_t)sqlite3_column_int(rows, 4),
                   .clock = sqlite3_column_int64(rows, 5)},
        };
        g_autoptr(json_t) document = sql_document(sql, rows, 6);
        if (document)
            visit(&row, document, context);
    }
}

void store_visit_active_alarms(struct store_reader *reader, alarm_visit *visit, void *context)
{
    g_autoptr(sql_rows) rows = sql_query(reader->sql, ALARM_COLUMNS "WHERE active", "");
    visit_rows(reader->sql, rows, visit, context);
}

void store_visit_asset_alarms(struct store_reader *reader, uint32_t fleet, uint32_t asset,
                              alarm_visit *visit, void *context)
{
    g_autoptr(sql_rows) rows = sql_query(
        reader->sql, ALARM_COLUMNS "WHERE fleet = ? AND asset = ? ORDER BY id", "uu", fleet, asset);
    visit_rows(reader->sql, rows, visit, context);
}

json_t *store_list_alarms(struct store_reader *reader, const struct alarm_filter *filter)
{
/* The first condition picks the index. */
#define LIST(first)                                                                                \
    "SELECT document, count(*) OVER () FROM alarms WHERE " first " AND ?2 IN (0, fleet) AND "      \
    "(?4 IS NULL OR active = (?4 = 'active')) AND (?5 IS NULL OR document ->> 'kind' = ?5) "       \
    "ORDER BY ?8 AND coalesce(document ->> 'acknowledged', document ->> 'shelved') IS NULL DESC, " \
    "?8 AND document ->> 'level' = 'critical' DESC, id DESC LIMIT ?6 OFFSET ?7"
    const char *text = LIST("1");
    if (filter->id)
        text = LIST("id = ?1");
    else if (filter->asset)
        text = LIST("fleet = ?2 AND asset = ?3");
    else if (g_strcmp0(filter->state, "active") == 0)
        text = LIST("active");
    g_autoptr(sql_rows) rows =
        sql_query(reader->sql, text, "iuuttiiu", filter->id, filter->fleet, filter->asset,
                  filter->state, filter->kind, (int64_t)filter->limit, (int64_t)filter->offset,
                  (uint32_t)filter->by_urgency);
    json_t *alarms = json_array();
    json_int_t total = 0;
    while (sql_next(reader->sql, rows)) {
        json_array_append_new(alarms, sql_document(reader->sql, rows, 0));
        total = sqlite3_column_int64(rows, 1);
    }
    return json_pack("{s:I, s:o}", "total", total, "alarms", alarms);
}

void store_queue_notification(struct store *store, const char *target, const char *document)
{
    struct sql *sql = store_ledger(store)->sql;
    const int64_t id =
        sql_number(sql, "INSERT INTO outbox (target, document) VALUES (?, ?) RETURNING id", "tt",
                   target, document);
    sql_run(sql, "DELETE FROM outbox WHERE id <= ?", "i", id - OUTBOX_LIMIT);
}

void store_drop_notifications(struct store *store, const char *target, int64_t through)
{
    sql_run(store_ledger(store)->sql, "DELETE FROM outbox WHERE target = ? AND id <= ?", "ti",
            target, through);
}

json_t *store_read_notifications(struct store_reader *reader, const char *target, int64_t after,
                                 size_t limit)
{
    g_autoptr(sql_rows) rows = sql_query(reader->sql,
                                         "SELECT json_set(document, '$.id', id) FROM outbox WHERE "
                                         "target = ? AND id > ? ORDER BY id LIMIT ?",
                                         "tii", target, after, (int64_t)limit);
    return sql_documents(reader->sql, rows);
}

size_t store_count_notifications(struct store_reader *reader)
{
    return (size_t)sql_number(reader->sql, "SELECT count(*) FROM outbox", "");
}
