#include "daemon/store/paperwork.h"

#include "daemon/store/ledger.h"

#define DOCUMENT "SELECT json_set(document, '$.id', id) FROM "

int64_t store_save_training(struct store *store, uint32_t fleet, int64_t id, const char *document)
{
    struct ledger *ledger = store_ledger(store);
    if (!ledger_fleet(ledger, fleet, NULL))
        return 0;
    return sql_number(ledger->sql,
                      "INSERT OR REPLACE INTO trainings VALUES (nullif(?, 0), ?, ?) RETURNING id",
                      "iut", id, fleet, document);
}

void store_fail_trainings(struct store *store, const char *reason)
{
    sql_run(store_ledger(store)->sql,
            "UPDATE trainings SET document = json_set(document, '$.state', 'failed', '$.error', ?) "
            "WHERE document ->> 'state' IN ('queued', 'running')",
            "t", reason);
}

json_t *store_list_trainings(struct store_reader *reader, uint32_t fleet, int64_t id, size_t limit)
{
    g_autoptr(sql_rows) rows = sql_query(
        reader->sql, DOCUMENT "trainings WHERE fleet = ? AND ? IN (0, id) ORDER BY id DESC LIMIT ?",
        "uii", fleet, id, (int64_t)limit);
    return sql_documents(reader->sql, rows);
}

void store_add_decision(struct store *store, uint32_t fleet, const char *document)
{
    sql_run(store_ledger(store)->sql, "INSERT INTO decisions (fleet, document) VALUES (?, ?)", "ut",
            fleet, document);
}

json_t *store_list_decisions(struct store_reader *reader, uint32_t fleet, size_t limit)
{
    g_autoptr(sql_rows) rows =
        sql_query(reader->sql, DOCUMENT "decisions WHERE fleet = ? ORDER BY id DESC LIMIT ?", "ui",
                  fleet, (int64_t)limit);
    return sql_documents(reader->sql, rows);
}

uint32_t store_previous_model(struct store_reader *reader, uint32_t fleet, uint32_t active)
{
    return (uint32_t)sql_number(
        reader->sql,
        "SELECT document ->> 'previous' FROM decisions WHERE fleet = ?1 AND "
        "document ->> 'action' = 'activated' AND document ->> 'version' = ?2 AND "
        "document ->> 'previous' IS NOT ?2 ORDER BY id DESC",
        "uu", fleet, active);
}

int64_t store_add_audit(struct store *store, const char *document)
{
    return sql_number(store_ledger(store)->sql,
                      "INSERT INTO audit (document) VALUES (?) RETURNING id", "t", document);
}

void store_end_audit(struct store *store, int64_t id, const char *document, unsigned status)
{
    sql_run(store_ledger(store)->sql,
            "UPDATE audit SET document = json_set(document, '$.status', ?) WHERE id = ? AND "
            "document = ?",
            "uit", (uint32_t)status, id, document);
}

json_t *store_list_audit(struct store_reader *reader, int64_t before, size_t limit)
{
    g_autoptr(sql_rows) rows =
        sql_query(reader->sql, DOCUMENT "audit WHERE id < ? ORDER BY id DESC LIMIT ?", "ii", before,
                  (int64_t)limit);
    return sql_documents(reader->sql, rows);
}
