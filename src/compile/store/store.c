#include "store.h"

#include "cudaenv/os/os.h"

#include <pthread.h>

/* Raise this with any change to a key, to a record, or to the way a result is made. */
#define FORMAT_VERSION 2
#define PAUSE_SECONDS 60

/* Each use includes the ones before it. */
enum remote_use {
    REMOTE_UNUSED,
    REMOTE_READ,
    REMOTE_WRITE,
};

struct ce_compile_store {
    const struct ce_context *context;
    const char *remote;
    struct ce_results *results;
    pthread_mutex_t mutex;
    bool knows_remote_use;
    enum remote_use remote_use;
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
    store->knows_remote_use = !remote;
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
 * one that meets a failure leaves its time and what still works in the local store, and the others
 * pause the rest. */
static struct ce_digest failure_key(const struct ce_compile_store *store)
{
    struct ce_buf fields = ce_key_start("remote failure");
    ce_put_text(&fields, store->remote);
    return ce_key_finish(&fields);
}

static enum remote_use find_remote_use(struct ce_compile_store *store)
{
    const struct ce_digest key = failure_key(store);
    struct ce_buf bytes = {0};
    struct ce_error err;
    bool found = false;
    ce_result_get(store->results, &key, CE_RESULT_LOCAL, &bytes, &found, &err);
    struct ce_cursor record = ce_cursor_over(ce_buf_text(&bytes), bytes.size);
    int64_t failed = ce_take_signed(&record), now = ce_os_now();
    enum remote_use left = ce_take_number(&record, REMOTE_READ) ? REMOTE_READ : REMOTE_UNUSED;
    ce_buf_free(&bytes);
    if (!found || failed > now || failed <= now - PAUSE_SECONDS * CE_SECOND)
        return REMOTE_WRITE;
    ce_log(store->context, CE_DETAIL, "%s the remote is paused after a failure",
           left == REMOTE_READ ? "Writing to" : "The use of");
    return left;
}

static bool can_use_remote(struct ce_compile_store *store, enum remote_use use)
{
    if (!store->knows_remote_use)
        store->remote_use = find_remote_use(store);
    store->knows_remote_use = true;
    return store->remote_use >= use;
}

/* `tried` is what the failed call did with the remote. */
static void report(struct ce_compile_store *store, enum remote_use tried, struct ce_error *err)
{
    if (err->kind == CE_INTERRUPTED || store->has_complained)
        return;
    store->has_complained = true;
    if (tried == REMOTE_UNUSED) {
        ce_log(store->context, CE_NOTICE, "the compile cache failed: %s", err->message);
        return;
    }
    store->remote_use =
        tried == REMOTE_WRITE && err->kind == CE_DENIED ? REMOTE_READ : REMOTE_UNUSED;
    if (store->remote_use == REMOTE_READ)
        ce_log(store->context, CE_NOTICE,
               "only reading the remote cache for %d s, as CUDAENV_COMPILE_READ_ONLY=1 would: %s",
               PAUSE_SECONDS, err->message);
    else
        ce_log(store->context, CE_NOTICE, "compiling without the remote cache for %d s: %s",
               PAUSE_SECONDS, err->message);
    const struct ce_digest key = failure_key(store);
    struct ce_buf record = {0};
    ce_put_signed(&record, ce_os_now());
    ce_put_number(&record, store->remote_use);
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
        report(store, REMOTE_UNUSED, &err);
    if (!found && scope != CE_RESULT_LOCAL && can_use_remote(store, REMOTE_READ) &&
        !ce_result_get(store->results, key, CE_RESULT_REMOTE, &bytes, &found, &err))
        report(store, REMOTE_READ, &err);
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
        bool remote = scope != CE_RESULT_LOCAL && can_use_remote(store, REMOTE_WRITE);
        if (!ce_result_put(store->results, key, remote ? CE_RESULT_ANYWHERE : CE_RESULT_LOCAL,
                           record->data, record->size, &err))
            report(store, remote && err.kind != CE_NO_SPACE ? REMOTE_WRITE : REMOTE_UNUSED, &err);
        pthread_mutex_unlock(&store->mutex);
    }
    ce_buf_free(record);
}
