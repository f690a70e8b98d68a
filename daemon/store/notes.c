#include "daemon/store/notes.h"

#include "daemon/store/journal.h"

struct notes {
    struct store *store;
    GByteArray *issued;
    GArray *checkpoints;
    size_t bytes;
};

static void clear_checkpoint(void *checkpoint)
{
    g_bytes_unref(((struct checkpoint *)checkpoint)->state);
}

struct notes *notes_new(struct store *store)
{
    struct notes *notes = g_new(struct notes, 1);
    *notes = (struct notes){.store = store,
                            .issued = g_byte_array_new(),
                            .checkpoints = g_array_new(FALSE, FALSE, sizeof(struct checkpoint))};
    g_array_set_clear_func(notes->checkpoints, clear_checkpoint);
    return notes;
}

static void notes_free(void *data, G_GNUC_UNUSED const GError *error)
{
    struct notes *notes = data;
    g_byte_array_unref(notes->issued);
    g_array_unref(notes->checkpoints);
    g_free(notes);
}

size_t notes_bytes(const struct notes *notes)
{
    return notes->bytes;
}

void notes_add_issued(struct notes *notes, uint32_t asset, struct position at, uint32_t flags,
                      const struct issued *issued)
{
    entries_add(notes->issued, asset, at, flags, issued, ISSUED_WIDTH);
    notes->bytes += entry_size(ISSUED_WIDTH);
}

void notes_add_checkpoint(struct notes *notes, const struct checkpoint *checkpoint)
{
    g_array_append_vals(notes->checkpoints, checkpoint, 1);
    notes->bytes += g_bytes_get_size(checkpoint->state);
}

static void save_checkpoint(struct ledger *ledger, const struct checkpoint *checkpoint)
{
    const struct stored_asset *asset = ledger_asset(ledger, checkpoint->asset);
    if (!asset || asset->rewritten > checkpoint->revision)
        return;
    /* Only the newest can be a passing one, and all are of one pipeline. */
    g_autoptr(sql_rows) newest = sql_query(ledger->sql,
                                           "SELECT rowid, pipeline, lasting FROM checkpoints WHERE "
                                           "asset = ? ORDER BY run DESC, clock DESC LIMIT 1",
                                           "u", asset->id);
    if (sql_next(ledger->sql, newest)) {
        const int64_t row = sqlite3_column_int64(newest, 0);
        const gboolean foreign = sqlite3_column_int64(newest, 1) != checkpoint->pipeline;
        const gboolean lasting = sqlite3_column_int(newest, 2);
        sqlite3_reset(newest);
        if (foreign)
            sql_run(ledger->sql, "DELETE FROM checkpoints WHERE asset = ?", "u", asset->id);
        else if (!lasting)
            sql_run(ledger->sql, "DELETE FROM checkpoints WHERE rowid = ?", "i", row);
    }
    size_t size;
    const void *state = g_bytes_get_data(checkpoint->state, &size);
    sql_run(ledger->sql, "INSERT OR IGNORE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)", "uuiiub",
            asset->id, checkpoint->at.run, checkpoint->at.clock, checkpoint->pipeline,
            (uint32_t)checkpoint->lasting, state, size);
}

static gboolean save(struct store *store, void *data, G_GNUC_UNUSED GError **error)
{
    const struct notes *notes = data;
    struct ledger *ledger = store_ledger(store);
    for (size_t offset = 0; offset < notes->issued->len; offset += entry_size(ISSUED_WIDTH)) {
        const uint32_t *entry = (const uint32_t *)(notes->issued->data + offset);
        struct stored_asset *asset = ledger_asset(ledger, *entry);
        if (asset)
            journal_put(ledger, asset, SERIES_ISSUED, entry_record(entry));
    }
    journal_append(ledger, SERIES_ISSUED, ISSUED_WIDTH, notes->issued, 0);
    for (guint i = 0; i < notes->checkpoints->len; i++)
        save_checkpoint(ledger, &g_array_index(notes->checkpoints, struct checkpoint, i));
    return TRUE;
}

void notes_submit(struct notes *notes)
{
    if (notes->bytes == 0)
        return;
    struct notes *gathered = notes_new(notes->store);
    const struct notes empty = *gathered;
    *gathered = *notes;
    *notes = empty;
    store_submit(notes->store, &(struct store_write){.kind = WRITE_NOTE,
                                                     .apply = save,
                                                     .done = notes_free,
                                                     .data = gathered,
                                                     .bytes = gathered->bytes});
}

void notes_close(struct notes *notes)
{
    if (!notes)
        return;
    notes_submit(notes);
    notes_free(notes, NULL);
}

GBytes *store_find_checkpoint(struct store_reader *reader, uint32_t asset, int64_t pipeline,
                              struct position before, unsigned skip)
{
    g_autoptr(sql_rows) row =
        sql_query(reader->sql,
                  "SELECT state FROM checkpoints WHERE asset = ? AND (run, clock) < (?, ?) AND "
                  "pipeline = ? ORDER BY run DESC, clock DESC LIMIT 1 OFFSET ?",
                  "uuiiu", asset, before.run, before.clock, pipeline, (uint32_t)skip);
    if (!sql_next(reader->sql, row))
        return NULL;
    const void *state = sqlite3_column_blob(row, 0);
    return g_bytes_new(state, (size_t)sqlite3_column_bytes(row, 0));
}
