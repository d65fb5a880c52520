#include "cudaenv/base/parallel.h"

#include "cudaenv/os/os.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct batch {
    ce_task *task;
    void *user;
    size_t count;
    atomic_size_t next;
    atomic_uint workers;
    atomic_bool failed;
    pthread_mutex_t mutex; /* guards err */
    struct ce_error *err;
};

static void record_failure(struct batch *batch, const struct ce_error *err)
{
    pthread_mutex_lock(&batch->mutex);
    if (!batch->failed || (batch->err->kind == CE_INTERRUPTED && err->kind != CE_INTERRUPTED))
        *batch->err = *err;
    batch->failed = true;
    pthread_mutex_unlock(&batch->mutex);
}

static void work(struct batch *batch, unsigned worker)
{
    struct ce_error err;
    for (size_t index; !batch->failed && (index = batch->next++) < batch->count;)
        if (!ce_os_check_interrupt(&err) || !batch->task(batch->user, index, worker, &err))
            record_failure(batch, &err);
}

static void *start_worker(void *user)
{
    struct batch *batch = user;
    work(batch, ++batch->workers);
    return NULL;
}

bool ce_parallel(unsigned threads, size_t count, ce_task *task, void *user, struct ce_error *err)
{
    struct batch batch = {
        .task = task, .user = user, .count = count, .err = err, .mutex = PTHREAD_MUTEX_INITIALIZER};
    size_t wanted = CE_MIN(threads, count), started = 0;
    pthread_t *others = ce_resize(NULL, wanted, sizeof *others);
    /* Where the system refuses a thread, fewer threads do the same work. */
    while (started + 1 < wanted &&
           pthread_create(&others[started], NULL, start_worker, &batch) == 0)
        started++;
    work(&batch, 0);
    while (started)
        pthread_join(others[--started], NULL);
    free(others);
    return !batch.failed;
}
