#include "store.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"

#include <pthread.h>

/* Raise this with any change to a key, to a record, or to the way a result is made. */
#define FORMAT_VERSION 2
#define PAUSE_SECONDS 60
/* Trouble with the local store is told again only after this long without any. */
#define QUIET_SECONDS 600
/* The remote gets this part of the time of the steps that ran, on top of its fixed allowance. */
#define REMOTE_SHARE 10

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
    bool has_failed_locally;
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

/* A build starts hundreds of compiles. So that they need not all wait for a dead remote, or all
 * print one notice, a compile that meets trouble leaves an empty file whose time tells the others.
 * It goes into the local store, or where that cannot be written, among the temporary files. */
static struct ce_strings flag_paths(const struct ce_context *context, const char *topic)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings paths = {0};
    struct ce_error err;
    const char *folder, *user = ce_os_user_folder(arena);
    if (!context->home || !ce_cache_folder(context, &folder, &err))
        folder = "";
    const char *identity = ce_format(arena, "%s\n%s\n%s", user ? user : "", folder, topic);
    const struct ce_digest digest = ce_sha256_of(identity, strlen(identity));
    const char *name = ce_format(arena, "cudaenv-flag-%.16s", ce_digest_hex(&digest).text);
    if (*folder)
        CE_PUSH(arena, &paths, ce_format(arena, "%s/locks/%s", folder, name));
    CE_PUSH(arena, &paths, ce_path_join(arena, ce_os_temporary_folder(), name));
    return paths;
}

static bool is_flagged(const struct ce_context *context, const char *topic, int64_t seconds)
{
    const struct ce_strings paths = flag_paths(context, topic);
    struct ce_stat stat;
    struct ce_error err;
    CE_EACH (path, &paths) {
        bool exists = ce_os_stat(*path, &stat, &err) && stat.type == CE_REGULAR;
        int64_t age = ce_os_now() - stat.modified;
        if (exists && age > -CE_SECOND && age < seconds * CE_SECOND)
            return true;
    }
    return false;
}

/* Sets the flag, and says whether this is news. Of compiles that set a new flag at once, one is
 * told so. */
static bool raise_flag(const struct ce_context *context, const char *topic, int64_t seconds)
{
    const struct ce_strings paths = flag_paths(context, topic);
    struct ce_error err;
    CE_EACH (path, &paths) {
        if (ce_make_parents(*path, &err) && ce_write_new_file(*path, "", 0, &err))
            return true;
        bool is_news = !is_flagged(context, topic, seconds);
        if (err.kind == CE_EXISTS && ce_os_set_time(*path, ce_os_now(), &err))
            return is_news;
    }
    return true;
}

/* A compile's notice may end in a log, as in CMake's test of the compiler. So a command that the
 * user has typed gives it `always`. */
static void complain(const struct ce_context *context, const struct ce_error *err, bool always)
{
    if (raise_flag(context, "local store", QUIET_SECONDS) || always)
        ce_log(context, CE_NOTICE, "compiles are not being cached: %s; %s", err->message,
               err->kind == CE_USAGE ? "correct that setting"
                                     : "set CUDAENV_CACHE_DIR to a folder that can be written");
}

struct ce_compile_store *ce_compile_store_open(const struct ce_context *context, const char *remote,
                                               bool read_only)
{
    struct ce_compile_store *store = CE_NEW(context->arena, struct ce_compile_store, 1);
    struct ce_error err;
    if (!(context->home || ce_fail(&err, CE_FAILED, "there is no home folder")) ||
        !ce_results_open(context, remote, read_only, &store->results, &err)) {
        complain(context, &err, false);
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

/* The flag of this topic says that a failure has left the remote with only this use. */
static const char *remote_topic(const struct ce_compile_store *store, enum remote_use left)
{
    return ce_format(store->context->arena, "remote %d %s", left, store->remote);
}

static enum remote_use find_remote_use(struct ce_compile_store *store)
{
    enum remote_use left = REMOTE_UNUSED;
    while (left < REMOTE_WRITE &&
           !is_flagged(store->context, remote_topic(store, left), PAUSE_SECONDS))
        left++;
    if (left < REMOTE_WRITE)
        ce_log(store->context, CE_DETAIL, "%s the remote is paused after a failure",
               left == REMOTE_READ ? "Writing to" : "The use of");
    return left;
}

static void say_nothing(void *user, enum ce_level level, const char *text)
{
    (void)user, (void)level, (void)text;
}

void ce_compile_store_check(const struct ce_context *context, const char *remote)
{
    struct ce_results *results = NULL;
    struct ce_error err;
    const char *folder;
    if (!ce_results_open(context, NULL, false, &results, &err) ||
        !ce_cache_folder(context, &folder, &err) || !ce_make_folders(folder, &err) ||
        !(ce_os_can_write(folder) || ce_fail(&err, CE_DENIED, "cannot write to %s", folder))) {
        complain(context, &err, true);
        remote = NULL;
    }
    ce_results_close(results);
    /* Opening a remote checks its address and settings, and sends nothing. */
    struct ce_context quiet = *context;
    struct ce_cache *cache = NULL;
    quiet.events.message = say_nothing;
    if (remote && !ce_cache_open(&quiet, remote, true, &cache, &err)) {
        const struct ce_compile_store store = {.context = context, .remote = remote};
        raise_flag(context, remote_topic(&store, REMOTE_UNUSED), PAUSE_SECONDS);
        ce_log(context, CE_NOTICE, "compiling without the remote cache: %s", err.message);
    }
    ce_cache_close(cache);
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
    if (err->kind == CE_INTERRUPTED)
        return;
    if (tried == REMOTE_UNUSED) {
        if (!store->has_failed_locally)
            complain(store->context, err, false);
        store->has_failed_locally = true;
        return;
    }
    enum remote_use left =
        tried == REMOTE_WRITE && err->kind == CE_DENIED ? REMOTE_READ : REMOTE_UNUSED;
    store->remote_use = REMOTE_UNUSED;
    if (!raise_flag(store->context, remote_topic(store, left), PAUSE_SECONDS))
        return;
    if (left == REMOTE_READ)
        ce_log(store->context, CE_NOTICE,
               "only reading the remote cache for %d s, as CUDAENV_COMPILE_READ_ONLY=1 would: %s",
               PAUSE_SECONDS, err->message);
    else
        ce_log(store->context, CE_NOTICE, "compiling without the remote cache for %d s: %s",
               PAUSE_SECONDS, err->message);
}

void ce_compile_store_note_work(struct ce_compile_store *store, int64_t duration)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->mutex);
    ce_results_allow(store->results, duration / REMOTE_SHARE);
    pthread_mutex_unlock(&store->mutex);
}

bool ce_compile_store_can_keep(struct ce_compile_store *store)
{
    pthread_mutex_lock(&store->mutex);
    bool can_keep = !store->has_failed_locally || can_use_remote(store, REMOTE_WRITE);
    pthread_mutex_unlock(&store->mutex);
    return can_keep;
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
        bool remote = scope != CE_RESULT_LOCAL && can_use_remote(store, REMOTE_WRITE) &&
                      ce_results_can_share(store->results);
        if (!ce_result_put(store->results, key, remote ? CE_RESULT_ANYWHERE : CE_RESULT_LOCAL,
                           record->data, record->size, &err))
            report(store, remote ? REMOTE_WRITE : REMOTE_UNUSED, &err);
        pthread_mutex_unlock(&store->mutex);
    }
    ce_buf_free(record);
}
