#include "remote.h"

#include "cache/repo/repo.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <pthread.h>
#include <stdlib.h>

#define SIZE_LIMIT (128 * CE_MIB)
#define USUAL_STALL_SECONDS 5
#define PAUSE_SECONDS 60
/* A request ends by itself at the deadline. Only one that is still running this much later is
 * stuck, and is left behind. */
#define GRACE (2 * CE_SECOND)

/* Each use includes the ones before it. */
enum use {
    USE_NONE,
    USE_READ,
    USE_WRITE,
};

/* A connection serves one request at a time, on a thread that may be left behind. So it owns all
 * that the request touches. */
struct connection {
    struct connection *next_idle;
    struct ce_arena arena;
    struct ce_context context;
    const char *address;
    bool read_only;
    struct ce_cache *cache; /* It is NULL until the first request. */

    /* One request writes `object` under `key`, or reads it from there. */
    struct ce_digest key;
    bool writes;
    struct ce_buf object;
    bool ok;
    struct ce_error err;
};

/* Time that runs down while any request is under way, however many there are. */
struct allowance {
    int64_t left;
    int64_t since;
    int requests;
};

struct ce_result_remote {
    const struct ce_context *context;
    const char *address;
    bool read_only;
    pthread_mutex_t mutex; /* It guards the members below. */
    bool knows_pauses;
    enum use use;
    struct allowance all;
    struct allowance writing; /* It is a part of that, since a write gains this compile nothing. */
    struct connection *idle;
    bool has_connected;
    bool has_failed; /* It has lost its use through a failure, here or in another compile. */
    struct ce_remote_counts counts;
};

/* A flag is an empty file whose time says when it was raised. It goes into the local cache, or
 * where that cannot be written, among the temporary files. */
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

bool ce_raise_flag(const struct ce_context *context, const char *topic, int64_t seconds)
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

/* The flag of this topic says that a failure has left the remote with only this use. */
static const char *pause_topic(const struct ce_context *context, const char *address, enum use left)
{
    return ce_format(context->arena, "remote %d %s", left, address);
}

static bool can(struct ce_result_remote *remote, enum use wanted)
{
    const struct ce_context *context = remote->context;
    pthread_mutex_lock(&remote->mutex);
    for (enum use left = USE_NONE; !remote->knows_pauses && left < remote->use; left++) {
        if (is_flagged(context, pause_topic(context, remote->address, left), PAUSE_SECONDS)) {
            remote->use = left;
            remote->has_failed = true;
            ce_log(context, CE_DETAIL, "%s the remote is paused after a failure",
                   left == USE_READ ? "Writing to" : "The use of");
        }
    }
    remote->knows_pauses = true;
    bool allowed = remote->use >= wanted;
    pthread_mutex_unlock(&remote->mutex);
    return allowed;
}

bool ce_result_remote_can_write(struct ce_result_remote *remote)
{
    return can(remote, USE_WRITE);
}

struct ce_remote_counts ce_result_remote_counts(struct ce_result_remote *remote)
{
    pthread_mutex_lock(&remote->mutex);
    const struct ce_remote_counts counts = remote->counts;
    pthread_mutex_unlock(&remote->mutex);
    return counts;
}

/* Says whether a request may be sent, and counts one that earlier trouble holds back. */
static bool may_send(struct ce_result_remote *remote, enum use wanted)
{
    if (can(remote, wanted))
        return true;
    pthread_mutex_lock(&remote->mutex);
    if (remote->has_failed && !(wanted == USE_WRITE && remote->read_only))
        ++*(remote->use == USE_READ ? &remote->counts.refused_writes : &remote->counts.failures);
    pthread_mutex_unlock(&remote->mutex);
    return false;
}

static void count_outcome(struct ce_remote_counts *counts, bool wrote, bool ok, bool was_refused)
{
    if (ok)
        ++*(wrote ? &counts->writes : &counts->reads);
    else if (was_refused)
        ++*(wrote ? &counts->refused_writes : &counts->refused_reads);
    else
        counts->failures++;
}

static void pause_after(const struct ce_result_remote *remote, bool wrote,
                        const struct ce_error *err)
{
    const struct ce_context *context = remote->context;
    enum use left = wrote && err->kind == CE_DENIED ? USE_READ : USE_NONE;
    if (err->kind == CE_INTERRUPTED ||
        !ce_raise_flag(context, pause_topic(context, remote->address, left), PAUSE_SECONDS))
        return;
    if (left == USE_READ)
        ce_log(context, CE_NOTICE,
               "only reading the remote cache for %d s, as CUDAENV_COMPILE_READ_ONLY=1 would: %s",
               PAUSE_SECONDS, err->message);
    else
        ce_log(context, CE_NOTICE, "compiling without the remote cache for %d s: %s", PAUSE_SECONDS,
               err->message);
}

static void say_nothing(void *user, enum ce_level level, const char *text)
{
    (void)user, (void)level, (void)text;
}

void ce_result_remote_check(const struct ce_context *context, const char *address)
{
    struct ce_context quiet = *context;
    struct ce_cache *cache = NULL;
    struct ce_error err;
    quiet.events.message = say_nothing;
    if (!ce_cache_open(&quiet, address, true, &cache, &err)) {
        ce_raise_flag(context, pause_topic(context, address, USE_NONE), PAUSE_SECONDS);
        ce_log(context, CE_NOTICE, "compiling without the remote cache: %s", err.message);
    }
    ce_cache_close(cache);
}

bool ce_result_remote_open(const struct ce_context *context, const char *address, bool read_only,
                           struct ce_result_remote **remote, struct ce_error *err)
{
    uint64_t stall_seconds = USUAL_STALL_SECONDS;
    if (!ce_number_setting("CUDAENV_STALL_TIMEOUT", 1, 86400, &stall_seconds, err))
        return false;
    int64_t time = 2 * (int64_t)stall_seconds * CE_SECOND;
    enum use use = read_only ? USE_READ : USE_WRITE;
    *remote = CE_NEW(context->arena, struct ce_result_remote, 1);
    **remote = (struct ce_result_remote){.context = context,
                                         .address = address,
                                         .read_only = read_only,
                                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                                         .use = address ? use : USE_NONE,
                                         .all.left = time,
                                         .writing.left = time * 3 / 10};
    return true;
}

void ce_result_remote_close(struct ce_result_remote *remote)
{
    for (struct connection *connection; (connection = remote->idle);) {
        remote->idle = connection->next_idle;
        ce_cache_close(connection->cache);
        ce_arena_free(&connection->arena);
        free(connection);
    }
}

void ce_result_remote_allow(struct ce_result_remote *remote, int64_t nanoseconds)
{
    pthread_mutex_lock(&remote->mutex);
    remote->all.left += nanoseconds;
    remote->writing.left += nanoseconds;
    pthread_mutex_unlock(&remote->mutex);
}

bool ce_result_object_read(struct ce_cache *cache, const struct ce_digest *key, uint64_t size,
                           struct ce_buf *object, struct ce_error *err)
{
    if (ce_cache_read(cache, CE_RESULTS, ce_digest_hex(key).text, 0, size, object, err))
        return true;
    ce_buf_truncate(object, 0);
    return err->kind == CE_NOT_FOUND || err->kind == CE_INTEGRITY;
}

bool ce_result_object_write(struct ce_cache *cache, const struct ce_digest *key,
                            const struct ce_buf *object, struct ce_error *err)
{
    const struct ce_upload upload = {
        .name = ce_object_name(cache->arena, CE_RESULTS, ce_digest_hex(key).text),
        .bytes = object->data,
        .size = object->size,
        .unlisted = true};
    return ce_cache_write(cache, &upload, err);
}

/* A storage that limits its requests is not asked for single results. */
static bool takes_results(const struct ce_cache *cache)
{
    return cache && cache->remote && !cache->storage->keeps_only_entries;
}

static void serve_request(void *user)
{
    struct connection *self = user;
    struct ce_error *err = &self->err;
    self->ok = self->cache ||
               ce_cache_open(&self->context, self->address, self->read_only, &self->cache, err);
    if (!self->ok || !takes_results(self->cache))
        return;
    self->ok = self->writes ? ce_result_object_write(self->cache, &self->key, &self->object, err)
                            : ce_result_object_read(self->cache, &self->key, SIZE_LIMIT + 1,
                                                    &self->object, err);
    if (self->object.size > SIZE_LIMIT)
        self->ok = ce_fail(err, CE_FAILED, "it sent more than 128 MiB for one result");
}

/* Only the first connection speaks, since the others would repeat it. */
static struct connection *take_connection(struct ce_result_remote *remote)
{
    struct connection *connection = remote->idle;
    if (connection) {
        remote->idle = connection->next_idle;
        return connection;
    }
    connection = ce_resize(NULL, 1, sizeof *connection);
    *connection = (struct connection){.context = *remote->context, .read_only = remote->read_only};
    connection->context.arena = &connection->arena;
    connection->context.home = ce_copy(&connection->arena, remote->context->home);
    connection->address = ce_copy(&connection->arena, remote->address);
    if (remote->has_connected)
        connection->context.events.message = say_nothing;
    remote->has_connected = true;
    return connection;
}

/* Notes that a request starts, with a `change` of 1, or ends, with -1. Returns the time left. */
static int64_t count_request(struct allowance *allowance, int change)
{
    int64_t now = ce_os_ticks();
    allowance->left -= allowance->requests ? now - allowance->since : 0;
    allowance->since = now;
    allowance->requests += change;
    return allowance->left;
}

/* Writes the object and leaves it empty, or reads into it. After a failure the remote has no more
 * use, and after a refused write it is only read. A write that runs out of only the time for
 * writing is CE_DENIED. */
static bool request(struct ce_result_remote *remote, const struct ce_digest *key, bool writes,
                    struct ce_buf *object, struct ce_error *err)
{
    pthread_mutex_lock(&remote->mutex);
    struct connection *connection = take_connection(remote);
    int64_t allowed = count_request(&remote->all, 1);
    int64_t allowed_to_write = count_request(&remote->writing, writes);
    pthread_mutex_unlock(&remote->mutex);

    allowed = writes ? CE_MIN(allowed, allowed_to_write) : allowed;
    int64_t deadline = connection->context.deadline = ce_os_ticks() + allowed;
    connection->key = *key;
    connection->writes = writes;
    connection->object = *object;
    connection->ok = false;
    *object = (struct ce_buf){0};
    bool has_ended = allowed <= 0 || ce_run_until(deadline + GRACE, serve_request, connection);
    bool ok = has_ended && connection->ok;
    if (has_ended) {
        *err = connection->err;
        *object = connection->object;
    }
    if (writes || !ok)
        ce_buf_free(object);
    bool is_late = !has_ended || (!ok && ce_os_ticks() > deadline - CE_SECOND / 10);
    bool was_refused = !ok && !is_late && err->kind == CE_DENIED;

    pthread_mutex_lock(&remote->mutex);
    int64_t left = count_request(&remote->all, -1);
    count_request(&remote->writing, -writes);
    if (!ok || takes_results(connection->cache))
        count_outcome(&remote->counts, writes, ok, was_refused);
    if (!ok || !takes_results(connection->cache))
        remote->use = writes && was_refused ? CE_MIN(remote->use, USE_READ) : USE_NONE;
    remote->has_failed |= !ok;
    if (has_ended) {
        connection->next_idle = remote->idle;
        remote->idle = connection;
    }
    pthread_mutex_unlock(&remote->mutex);
    if (is_late)
        return ce_fail(err, left > CE_SECOND ? CE_DENIED : CE_UNREACHABLE,
                       "it is too slow; a larger CUDAENV_STALL_TIMEOUT allows it longer");
    return ok;
}

void ce_result_remote_read(struct ce_result_remote *remote, const struct ce_digest *key,
                           struct ce_buf *object)
{
    struct ce_error err;
    if (may_send(remote, USE_READ) && !request(remote, key, false, object, &err))
        pause_after(remote, false, &err);
}

void ce_result_remote_write(struct ce_result_remote *remote, const struct ce_digest *key,
                            struct ce_buf *object, bool is_optional)
{
    struct ce_error err;
    if (object->size <= SIZE_LIMIT && may_send(remote, USE_WRITE) &&
        !request(remote, key, true, object, &err) && !is_optional)
        pause_after(remote, true, &err);
    ce_buf_free(object);
}
