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
/* Refused lookups are told again only after this long without any. */
#define QUIET_SECONDS 600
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
    bool is_quiet;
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

bool ce_is_flagged(const struct ce_context *context, const char *topic, int64_t seconds)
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
        bool is_news = !ce_is_flagged(context, topic, seconds);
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
        if (ce_is_flagged(context, pause_topic(context, remote->address, left), PAUSE_SECONDS)) {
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

static enum use use_after(bool wrote, const struct ce_error *err)
{
    return wrote && err->kind == CE_DENIED ? USE_READ : USE_NONE;
}

static void pause_after(const struct ce_result_remote *remote, bool wrote,
                        const struct ce_error *err)
{
    const struct ce_context *context = remote->context;
    enum use left = use_after(wrote, err);
    if (remote->is_quiet || err->kind == CE_INTERRUPTED ||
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

void ce_result_remote_keep_quiet(struct ce_result_remote *remote)
{
    remote->is_quiet = true;
}

void ce_result_remote_allow(struct ce_result_remote *remote, int64_t nanoseconds)
{
    pthread_mutex_lock(&remote->mutex);
    remote->all.left += nanoseconds;
    remote->writing.left += nanoseconds;
    pthread_mutex_unlock(&remote->mutex);
}

const char *ce_result_path(const struct ce_cache *local, const char *name)
{
    return ce_cache_path(local, ce_object_name(local->arena, CE_RESULTS, name));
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

/* How a request has ended. */
enum outcome {
    DONE,
    /* These two are about the one object, and leave the remote in use. */
    HIDDEN,    /* A read was refused, which may only mean that the object is absent. */
    THROTTLED, /* R2 and Google take one write to a name each second. */
    REFUSED,
    FAILED,
};

static enum outcome outcome_of(const struct connection *connection)
{
    const struct ce_cache *cache = connection->cache;
    if (connection->ok)
        return DONE;
    if (connection->err.kind == CE_DENIED)
        return connection->writes || !cache || cache->storage->refuses_login ? REFUSED : HIDDEN;
    return connection->writes && cache && connection->err.kind == CE_UNAVAILABLE ? THROTTLED
                                                                                 : FAILED;
}

/* Counts the request, and narrows the remote's use. The caller holds the mutex. */
static void note_outcome(struct ce_result_remote *remote, bool wrote, enum outcome outcome,
                         const struct ce_error *err)
{
    struct ce_remote_counts *counts = &remote->counts;
    if (outcome == DONE)
        ++*(wrote ? &counts->writes : &counts->reads);
    else if (outcome == HIDDEN || outcome == REFUSED)
        ++*(wrote ? &counts->refused_writes : &counts->refused_reads);
    else
        counts->failures++;
    if (outcome == REFUSED || outcome == FAILED) {
        remote->use = CE_MIN(remote->use, use_after(wrote, err));
        remote->has_failed = true;
    }
}

/* Writes the object and leaves it empty, or reads into it. A write that runs out of only the time
 * for writing is CE_DENIED. */
static enum outcome request(struct ce_result_remote *remote, const struct ce_digest *key,
                            bool writes, struct ce_buf *object, struct ce_error *err)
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
    bool is_late = !has_ended || (!connection->ok && ce_os_ticks() > deadline - CE_SECOND / 10);
    enum outcome outcome = is_late ? FAILED : outcome_of(connection);
    if (has_ended) {
        *err = connection->err;
        *object = connection->object;
    }
    if (writes || outcome != DONE)
        ce_buf_free(object);

    pthread_mutex_lock(&remote->mutex);
    int64_t left = count_request(&remote->all, -1);
    count_request(&remote->writing, -writes);
    if (is_late)
        ce_error_set(err, left > CE_SECOND ? CE_DENIED : CE_UNREACHABLE,
                     "it is too slow; a larger CUDAENV_STALL_TIMEOUT allows it longer");
    if (outcome == DONE && !takes_results(connection->cache))
        remote->use = USE_NONE;
    else
        note_outcome(remote, writes, outcome, err);
    if (has_ended) {
        connection->next_idle = remote->idle;
        remote->idle = connection;
    }
    pthread_mutex_unlock(&remote->mutex);
    return outcome;
}

void ce_result_remote_read(struct ce_result_remote *remote, const struct ce_digest *key,
                           struct ce_buf *object)
{
    const struct ce_context *context = remote->context;
    struct ce_error err;
    enum outcome outcome =
        may_send(remote, USE_READ) ? request(remote, key, false, object, &err) : DONE;
    if (outcome == HIDDEN && !remote->is_quiet &&
        ce_raise_flag(context, ce_format(context->arena, "hidden %s", remote->address),
                      QUIET_SECONDS))
        ce_log(context, CE_NOTICE,
               "a lookup that the remote cache refuses counts as a miss, as S3 refuses those of "
               "absent results without s3:ListBucket: %s",
               err.message);
    if (outcome == REFUSED || outcome == FAILED)
        pause_after(remote, false, &err);
}

bool ce_result_remote_write(struct ce_result_remote *remote, const struct ce_digest *key,
                            struct ce_buf *object, bool is_optional)
{
    struct ce_error err;
    bool is_done = object->size > SIZE_LIMIT;
    if (!is_done && may_send(remote, USE_WRITE)) {
        enum outcome outcome = request(remote, key, true, object, &err);
        if ((outcome == REFUSED || outcome == FAILED) && !is_optional)
            pause_after(remote, true, &err);
        is_done = outcome == DONE && can(remote, USE_READ);
    }
    ce_buf_free(object);
    return is_done;
}
