#include "store.h"

#include "cudaenv/os/os.h"

#include <pthread.h>

/* Raise this with any change to a key, to a record, or to the way a result is made. */
#define FORMAT_VERSION 1
#define PAUSE_SECONDS 60

struct ce_compile_store {
    const struct ce_context *context;
    const char *remote;
    struct ce_results *results;
    pthread_mutex_t mutex;
    enum {
        REMOTE_UNTRIED,
        REMOTE_IN_USE,
        REMOTE_UNUSED,
    } remote_state;
    bool has_complained;
};

struct ce_buf ce_key_start(const char *kind)
{
    struct ce_buf fields = {0};
    ce_put_text(&fields, kind);
    ce_put_number(&fields, FORMAT_VERSION);
    return fields;
}

struct ce_digest ce_key_finish(struct ce_buf *fields)
{
    struct ce_digest key = ce_sha256_of(fields->data, fields->size);
    ce_buf_free(fields);
    return key;
}

struct ce_compile_store *ce_compile_store_open(const struct ce_context *context, const char *remote,
                                               bool read_only)
{
    struct ce_compile_store *store = CE_NEW(context->arena, struct ce_compile_store, 1);
    struct ce_error err;
    if (!ce_results_open(context, remote, read_only, &store->results, &err)) {
        ce_log(context, CE_NOTICE, "compiling without the cache: %s", err.message);
        return NULL;
    }
    store->context = context;
    store->remote = remote;
    store->remote_state = remote ? REMOTE_UNTRIED : REMOTE_UNUSED;
    pthread_mutex_init(&store->mutex, NULL);
    return store;
}

void ce_compile_store_close(struct ce_compile_store *store)
{
    if (!store)
        return;
    ce_results_close(store->results);
    pthread_mutex_destroy(&store->mutex);
}

/* A build starts hundreds of compiles. So that each does not wait for a dead remote in turn, the
 * one that meets a failure leaves its time in the local store, and the others pause. */
static struct ce_digest failure_key(const struct ce_compile_store *store)
{
    struct ce_buf fields = ce_key_start("remote failure");
    ce_put_text(&fields, store->remote);
    return ce_key_finish(&fields);
}

static bool remote_is_paused(struct ce_compile_store *store)
{
    const struct ce_digest key = failure_key(store);
    struct ce_buf bytes = {0};
    struct ce_error err;
    bool found = false;
    ce_result_get(store->results, &key, CE_RESULT_LOCAL, &bytes, &found, &err);
    struct ce_cursor record = ce_cursor_over(ce_buf_text(&bytes), bytes.size);
    int64_t failed = ce_take_signed(&record), now = ce_os_now();
    ce_buf_free(&bytes);
    return found && failed <= now && failed > now - PAUSE_SECONDS * CE_SECOND;
}

static bool can_use_remote(struct ce_compile_store *store)
{
    if (store->remote_state == REMOTE_UNTRIED)
        store->remote_state = remote_is_paused(store) ? REMOTE_UNUSED : REMOTE_IN_USE;
    return store->remote_state == REMOTE_IN_USE;
}

static void report(struct ce_compile_store *store, bool used_remote, struct ce_error *err)
{
    if (err->kind == CE_INTERRUPTED || store->has_complained)
        return;
    store->has_complained = true;
    if (!used_remote) {
        ce_log(store->context, CE_NOTICE, "the compile cache failed: %s", err->message);
        return;
    }
    ce_log(store->context, CE_NOTICE, "compiling without the remote cache for %d s: %s",
           PAUSE_SECONDS, err->message);
    store->remote_state = REMOTE_UNUSED;
    const struct ce_digest key = failure_key(store);
    struct ce_buf record = {0};
    ce_put_signed(&record, ce_os_now());
    ce_result_put(store->results, &key, CE_RESULT_LOCAL, record.data, record.size, err);
    ce_buf_free(&record);
}

bool ce_compile_store_get(struct ce_compile_store *store, const struct ce_digest *key,
                          enum ce_result_scope scope, struct ce_cursor *record)
{
    if (!store)
        return false;
    struct ce_buf bytes = {0};
    struct ce_error err;
    bool found = false;
    pthread_mutex_lock(&store->mutex);
    if (scope != CE_RESULT_REMOTE &&
        !ce_result_get(store->results, key, CE_RESULT_LOCAL, &bytes, &found, &err))
        report(store, false, &err);
    if (!found && scope != CE_RESULT_LOCAL && can_use_remote(store) &&
        !ce_result_get(store->results, key, CE_RESULT_REMOTE, &bytes, &found, &err))
        report(store, true, &err);
    pthread_mutex_unlock(&store->mutex);
    size_t size = bytes.size;
    *record = ce_cursor_over(ce_buf_finish(&bytes, store->context->arena), size);
    return found;
}

void ce_compile_store_put(struct ce_compile_store *store, const struct ce_digest *key,
                          enum ce_result_scope scope, struct ce_buf *record)
{
    if (store) {
        struct ce_error err;
        pthread_mutex_lock(&store->mutex);
        bool remote = scope != CE_RESULT_LOCAL && can_use_remote(store);
        if (!ce_result_put(store->results, key, remote ? CE_RESULT_ANYWHERE : CE_RESULT_LOCAL,
                           record->data, record->size, &err))
            report(store, remote && err.kind != CE_NO_SPACE, &err);
        pthread_mutex_unlock(&store->mutex);
    }
    ce_buf_free(record);
}
