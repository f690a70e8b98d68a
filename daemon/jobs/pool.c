#include "daemon/jobs/pool.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/jobs/channel.h"

struct worker {
    struct pool *pool;
    struct store_reader *reader;
    uv_thread_t thread;
};

struct pool {
    struct mailbox *mailbox;
    const char *name;
    int niceness;
    size_t unfinished; /* the loop's own count */
    GPtrArray *workers;
    struct channel tasks;
};

struct task {
    struct pool *pool;
    pool_work *work;
    completion *done;
    void *data;
    GError *error;
};

static void complete(void *data)
{
    struct task *task = data;
    task->pool->unfinished--;
    if (task->done)
        task->done(task->data, task->error);
    g_clear_error(&task->error);
    g_free(task);
}

static void work_on(void *data)
{
    struct worker *worker = data;
    struct pool *pool = worker->pool;
    pthread_setname_np(pthread_self(), pool->name);
    if (pool->niceness)
        setpriority(PRIO_PROCESS, (id_t)gettid(), pool->niceness);
    for (struct task *task; (task = channel_pop(&pool->tasks));) {
        task->work(worker->reader, task->data, &task->error);
        mailbox_post(pool->mailbox, complete, task);
    }
}

static gboolean add_worker(struct pool *pool, struct store *store, GError **error)
{
    struct store_reader *reader = store_reader_open(store, error);
    if (!reader)
        return FALSE;
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){.pool = pool, .reader = reader};
    const int status = uv_thread_create(&worker->thread, work_on, worker);
    if (status == 0) {
        g_ptr_array_add(pool->workers, worker);
        return TRUE;
    }
    store_reader_close(reader);
    g_free(worker);
    return fail(error, RULD_ERROR_FAILED, "cannot start a thread: %s", uv_strerror(status));
}

struct pool *pool_new(struct store *store, struct mailbox *mailbox, const char *name, int threads,
                      int niceness, GError **error)
{
    struct pool *pool = g_new(struct pool, 1);
    *pool = (struct pool){.mailbox = mailbox,
                          .name = name,
                          .niceness = niceness,
                          .workers = g_ptr_array_new_with_free_func(g_free)};
    channel_init(&pool->tasks);
    for (int i = 0; i < threads; i++) {
        if (!add_worker(pool, store, error)) {
            pool_free(pool);
            return NULL;
        }
    }
    return pool;
}

void pool_submit(struct pool *pool, pool_work *work, completion *done, void *data)
{
    struct task *task = g_new(struct task, 1);
    *task = (struct task){.pool = pool, .work = work, .done = done, .data = data};
    pool->unfinished++;
    channel_push(&pool->tasks, task);
}

gboolean pool_idle(const struct pool *pool)
{
    return !pool || pool->unfinished == 0;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    channel_close(&pool->tasks);
    for (guint i = 0; i < pool->workers->len; i++) {
        struct worker *worker = pool->workers->pdata[i];
        uv_thread_join(&worker->thread);
        store_reader_close(worker->reader);
    }
    g_ptr_array_unref(pool->workers);
    channel_clear(&pool->tasks);
    g_free(pool);
}
