#include "cudaenv/base/context.h"

#include "cudaenv/os/os.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

void ce_log(const struct ce_context *context, enum ce_level level, const char *format, ...)
{
    struct ce_buf text = {0};
    va_list args;
    va_start(args, format);
    ce_buf_vformat(&text, format, args);
    va_end(args);
    context->events.message(context->events.user, level, ce_buf_text(&text));
    ce_buf_free(&text);
}

void ce_meter_add(struct ce_progress_meter *meter, uint64_t amount)
{
    uint64_t done = atomic_fetch_add(&meter->done, amount) + amount;
    int64_t now = ce_os_ticks();
    if (now - meter->reported < CE_SECOND / 10)
        return;
    meter->reported = now;
    done = CE_MIN(done, meter->total);
    const struct ce_events *events = &meter->context->events;
    events->progress(events->user,
                     &(struct ce_progress){meter->name, meter->total, done, done, false}, 1);
}

void ce_meter_end(struct ce_progress_meter *meter)
{
    meter->context->events.progress(meter->context->events.user, NULL, 0);
}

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

struct watched_task {
    void (*task)(void *user);
    void *user;
    pthread_mutex_t mutex; /* guards the two flags */
    pthread_cond_t ended;
    bool has_ended;
    bool is_abandoned; /* The task's thread then frees this. */
};

static void *run_watched(void *user)
{
    struct watched_task *watched = user;
    watched->task(watched->user);
    pthread_mutex_lock(&watched->mutex);
    bool is_abandoned = watched->is_abandoned;
    watched->has_ended = true;
    pthread_cond_signal(&watched->ended);
    pthread_mutex_unlock(&watched->mutex);
    if (is_abandoned)
        free(watched);
    return NULL;
}

bool ce_run_until(int64_t deadline, void (*task)(void *user), void *user)
{
    struct watched_task *watched = ce_resize(NULL, 1, sizeof *watched);
    *watched = (struct watched_task){
        task, user, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false, false};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_watched, watched) != 0) {
        free(watched);
        task(user);
        return true;
    }
    pthread_mutex_lock(&watched->mutex);
    /* The wait goes by a clock that can be set, so it is short and the ticks decide. */
    while (!watched->has_ended && ce_os_ticks() < deadline) {
        int64_t until = ce_os_now() + CE_SECOND / 10;
        const struct timespec time = {(time_t)(until / CE_SECOND), (long)(until % CE_SECOND)};
        pthread_cond_timedwait(&watched->ended, &watched->mutex, &time);
    }
    bool has_ended = watched->has_ended;
    watched->is_abandoned = !has_ended;
    pthread_mutex_unlock(&watched->mutex);
    if (!has_ended) {
        pthread_detach(thread);
        return false;
    }
    pthread_join(thread, NULL);
    free(watched);
    return true;
}

bool ce_lazy_library_require(struct ce_lazy_library *library, struct ce_error *err)
{
    pthread_mutex_lock(&library->mutex);
    if (!library->tried) {
        library->tried = true;
        library->loaded = library->load(&library->failure);
    }
    pthread_mutex_unlock(&library->mutex);
    if (library->loaded)
        return true;
    ce_error_set(err, CE_FAILED, "cannot load %s: %s", library->name, library->failure.message);
    return ce_hint(err, "install your system's %s package", library->name);
}
