#include "daemon/store/store.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/store/directory.h"
#include "daemon/store/journal.h"
#include "daemon/store/migrate.h"

#define QUEUE_BYTES ((size_t)128 << 20)
#define WRITE_BYTES 256               /* what a write holds beyond its own count */
#define NOTES_BYTES ((size_t)4 << 20) /* this much is committed without waiting for a request */
#define SURVEY_US 20000
#define NOTE_DELAY_NS UINT64_C(1000000000)

struct store {
    char *directory;
    char *path;
    int lock;
    int64_t min_free_bytes;
    struct mailbox *mailbox;
    struct ledger ledger;
    uv_thread_t thread;
    gboolean started;
    int64_t surveyed_us;

    uv_mutex_t mutex; /* guards the rest */
    uv_cond_t wake;
    uv_cond_t room;
    GQueue queue;
    gboolean urgent; /* the queue holds more than notes */
    gboolean stopping;
    size_t unfinished;
    struct store_health health;
};

struct pending {
    struct store_write write;
    GError *error;
};

const char *store_library_version(void)
{
    return sqlite3_libversion();
}

struct ledger *store_ledger(struct store *store)
{
    return &store->ledger;
}

static void complete(void *data)
{
    struct pending *pending = data;
    if (pending->write.done)
        pending->write.done(pending->write.data, pending->error);
    g_clear_error(&pending->error);
    g_free(pending);
}

void store_submit(struct store *store, const struct store_write *write)
{
    struct pending *pending = g_new(struct pending, 1);
    *pending = (struct pending){.write = *write};
    pending->write.bytes += WRITE_BYTES;
    uv_mutex_lock(&store->mutex);
    if (write->kind == WRITE_REQUEST && store->health.queued_bytes > QUEUE_BYTES) {
        g_set_error(&pending->error, RULD_ERROR, RULD_ERROR_BUSY,
                    "writes are arriving faster than the disk takes them; send this again shortly");
        mailbox_post(store->mailbox, complete, pending);
    } else {
        g_queue_push_tail(&store->queue, pending);
        store->unfinished++;
        store->health.queued_bytes += pending->write.bytes;
        store->urgent |= write->kind != WRITE_NOTE || store->health.queued_bytes > NOTES_BYTES;
        if (store->urgent)
            uv_cond_signal(&store->wake);
    }
    uv_mutex_unlock(&store->mutex);
}

void store_wait_for_room(struct store *store)
{
    uv_mutex_lock(&store->mutex);
    while (store->health.queued_bytes > 2 * NOTES_BYTES)
        uv_cond_wait(&store->room, &store->mutex);
    uv_mutex_unlock(&store->mutex);
}

struct store_health store_health(struct store *store)
{
    uv_mutex_lock(&store->mutex);
    struct store_health health = store->health;
    health.idle = store->unfinished == 0;
    uv_mutex_unlock(&store->mutex);
    return health;
}

static int64_t file_bytes(const char *path, const char *suffix)
{
    g_autofree char *name = g_strconcat(path, suffix, NULL);
    struct stat file;
    return stat(name, &file) == 0 ? file.st_size : 0;
}

/* Returns whether it is too full for writes. */
static gboolean survey_disk(struct store *store)
{
    const int64_t now_us = g_get_monotonic_time();
    if (now_us - store->surveyed_us < SURVEY_US)
        return store->health.disk_full;
    store->surveyed_us = now_us;
    struct statvfs disk;
    const int64_t free_bytes = statvfs(store->directory, &disk) == 0
                                   ? (int64_t)(disk.f_bavail * disk.f_frsize)
                                   : INT64_MAX;
    const int64_t database_bytes = file_bytes(store->path, "");
    const int64_t log_bytes = file_bytes(store->path, "-wal");
    const gboolean full = free_bytes < store->min_free_bytes;
    if (full && !store->health.disk_full)
        log_error("the disk of %s is nearly full; refusing writes until it has room",
                  store->directory);
    else if (!full && store->health.disk_full)
        log_warning("the disk has room again; taking writes");
    uv_mutex_lock(&store->mutex);
    store->health.disk_full = full;
    store->health.free_bytes = free_bytes;
    store->health.database_bytes = database_bytes;
    store->health.log_bytes = log_bytes;
    uv_mutex_unlock(&store->mutex);
    return full;
}

static void apply_all(struct store *store, const GQueue *group, gboolean disk_full)
{
    struct ledger *ledger = &store->ledger;
    const size_t journal_before = ledger->journal_bytes;
    for (const GList *link = group->head; link; link = link->next) {
        struct pending *pending = link->data;
        const struct store_write *write = &pending->write;
        ledger->revision++;
        if (disk_full && write->kind == WRITE_REQUEST)
            g_set_error(&pending->error, RULD_ERROR, RULD_ERROR_BUSY,
                        "the disk is nearly full; free some space and send this again");
        else if (write->apply && sql_status(ledger->sql) == SQLITE_OK)
            write->apply(store, write->data, &pending->error);
        journal_settle(ledger);
    }
    ledger->revision++;
    if (!disk_full)
        journal_sweep(ledger, ledger->journal_bytes - journal_before);
}

/* After an I/O error the commit may or may not be on disk, and only recovery at the next start can
 * tell. Any other failure has been rolled back, and memory goes back to what the disk holds. */
static void recover(struct ledger *ledger, const GQueue *group)
{
    const gboolean unknown = sql_status(ledger->sql) == SQLITE_IOERR;
    g_autoptr(GError) error = NULL;
    sql_check(ledger->sql, &error);
    log_error("a commit failed: %s", error->message);
    if (!unknown)
        ledger_load(ledger);
    if (unknown || sql_status(ledger->sql) != SQLITE_OK) {
        log_error("exiting, to recover from the disk at the next start");
        _exit(EXIT_FAILURE);
    }
    for (const GList *link = group->head; link; link = link->next) {
        struct pending *pending = link->data;
        g_clear_error(&pending->error);
        pending->error = g_error_copy(error);
    }
}

/* Returns whether it went to disk. Readers wait for no sync unless they need an asset that it
 * holds. */
static gboolean commit(struct store *store, const GQueue *group, gboolean disk_full)
{
    struct ledger *ledger = &store->ledger;
    uv_mutex_lock(&ledger->mutex);
    while (ledger->waiting_readers)
        uv_cond_wait(&ledger->changed, &ledger->mutex);
    sql_run(ledger->sql, "BEGIN IMMEDIATE", "");
    apply_all(store, group, disk_full);
    uv_mutex_unlock(&ledger->mutex);

    sql_run(ledger->sql, "COMMIT", "");

    uv_mutex_lock(&ledger->mutex);
    const gboolean done = sql_status(ledger->sql) == SQLITE_OK;
    if (!done)
        recover(ledger, group);
    ledger->committed = ledger->revision;
    uv_cond_broadcast(&ledger->changed);
    uv_mutex_unlock(&ledger->mutex);
    return done;
}

/* Call with the mutex held. */
static void hand_back(struct store *store, GQueue *group)
{
    for (struct pending *pending; (pending = g_queue_pop_head(group));) {
        store->health.queued_bytes -= pending->write.bytes;
        store->unfinished--;
        mailbox_post(store->mailbox, complete, pending);
    }
    uv_cond_broadcast(&store->room);
}

static void write_for_ever(void *data)
{
    struct store *store = data;
    pthread_setname_np(pthread_self(), "writer");
    gboolean sweeping = FALSE;
    survey_disk(store);
    uv_mutex_lock(&store->mutex);
    while (!store->stopping || store->queue.length) {
        if (!store->urgent && !store->stopping && !sweeping)
            uv_cond_timedwait(&store->wake, &store->mutex, NOTE_DELAY_NS);
        GQueue group = store->queue;
        g_queue_init(&store->queue);
        store->urgent = FALSE;
        uv_mutex_unlock(&store->mutex);

        const gboolean disk_full = survey_disk(store);
        const gboolean committed = (group.length || sweeping) && commit(store, &group, disk_full);
        sweeping = committed && !disk_full && store->ledger.sweep_revision;

        uv_mutex_lock(&store->mutex);
        store->health.rounds++;
        store->health.commits += committed;
        hand_back(store, &group);
    }
    uv_mutex_unlock(&store->mutex);
}

static gboolean open_database(struct store *store, GError **error)
{
    /* SQLite gives its other files the database's permissions. */
    const int created = open(store->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (created >= 0)
        close(created);
    struct sql *sql = sql_open(store->path, SQLITE_OPEN_READWRITE, error);
    store->ledger.sql = sql;
    if (!sql || !migrate(sql, error))
        return FALSE;
    sql_script(sql,
               "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
               "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
               "PRAGMA cache_size = -4096; PRAGMA wal_autocheckpoint = 4096;"
               "PRAGMA journal_size_limit = 67108864");
    const gboolean logged =
        sql_number(sql, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", "") != 0;
    ledger_load(&store->ledger);
    if (!sql_check(sql, error))
        return FALSE;
    return logged || fail(error, RULD_ERROR_FAILED,
                          "its file system cannot hold a write-ahead log; use a local disk");
}

struct store *store_open(const char *directory, int64_t min_free_bytes, struct mailbox *mailbox,
                         GError **error)
{
    struct store *store = g_new(struct store, 1);
    *store = (struct store){.directory = g_strdup(directory),
                            .path = directory_database(directory),
                            .lock = directory_lock(directory, error),
                            .min_free_bytes = min_free_bytes,
                            .mailbox = mailbox};
    ledger_init(&store->ledger, NULL);
    uv_mutex_init(&store->mutex);
    uv_cond_init(&store->wake);
    uv_cond_init(&store->room);
    if (store->lock >= 0) {
        if (!open_database(store, error))
            g_prefix_error(error, "cannot use %s: ", store->path);
        else if (!(store->started = uv_thread_create(&store->thread, write_for_ever, store) == 0))
            g_set_error(error, RULD_ERROR, RULD_ERROR_FAILED, "cannot start the writer thread");
    }
    if (store->started)
        return store;
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    uv_mutex_lock(&store->mutex);
    store->stopping = TRUE;
    uv_cond_signal(&store->wake);
    uv_mutex_unlock(&store->mutex);
    if (store->started)
        uv_thread_join(&store->thread);
    sql_close(store->ledger.sql);
    ledger_destroy(&store->ledger);
    if (store->lock >= 0)
        close(store->lock);
    uv_cond_destroy(&store->room);
    uv_cond_destroy(&store->wake);
    uv_mutex_destroy(&store->mutex);
    g_free(store->path);
    g_free(store->directory);
    g_free(store);
}

struct store_reader *store_reader_open(struct store *store, GError **error)
{
    struct sql *sql = sql_open(store->path, SQLITE_OPEN_READONLY, error);
    if (!sql)
        return NULL;
    struct store_reader *reader = g_new(struct store_reader, 1);
    *reader = (struct store_reader){.ledger = &store->ledger, .sql = sql};
    return reader;
}

void store_reader_close(struct store_reader *reader)
{
    if (!reader)
        return;
    sql_close(reader->sql);
    g_free(reader);
}

gboolean store_reader_check(struct store_reader *reader, GError **error)
{
    return sql_check(reader->sql, error);
}
