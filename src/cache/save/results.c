#include "cudaenv/cache/results.h"

#include "cache/format/result.h"
#include "cache/gc/limit.h"
#include "cache/repo/local/usage.h"
#include "cache/repo/local_copy.h"
#include "cache/storage/access.h"
#include "cache/storage/ownership.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

/* A remote's gc goes by an object's time, which only a write can change. So a hit on a result that
 * is older than this writes it again. */
#define REFRESH_AGE (7 * (86400 * CE_SECOND))
/* An imported result's time is at least this far back, so it does not count as used by the job. */
#define IMPORTED_AGE (3600 * CE_SECOND)

#define SHARED_LIMIT (128 * CE_MIB)
#define USUAL_STALL_SECONDS 5
/* A request ends by itself at the deadline. Only a call that is still running this much later is
 * stuck, and is left behind. */
#define GRACE (2 * CE_SECOND)

/* The remote is used from a thread that may be left behind, so it owns all that this touches. */
struct remote {
    struct ce_arena arena;
    struct ce_context context;
    const char *address;
    bool read_only;
    struct ce_cache *cache; /* It is NULL until the first call. */

    /* One call writes `object` under `key`, or reads it from there. */
    struct ce_digest key;
    bool writes;
    struct ce_buf object;
    bool ok;
    struct ce_error err;
};

struct ce_results {
    const struct ce_context *context;
    struct ce_cache *local; /* It is read-only only if there is no remote. */
    struct remote *remote;  /* It is NULL when there is none, and once it has been left behind. */
    bool remote_in_use;
    int64_t time_left;
    int64_t time_left_to_write; /* It is a part of that, since a write gains this call nothing. */
    bool read_only;
    bool added; /* The local store has grown. */
};

bool ce_results_open(const struct ce_context *context, const char *address, bool read_only,
                     struct ce_results **opened, struct ce_error *err)
{
    struct ce_results *results = CE_NEW(context->arena, struct ce_results, 1);
    uint64_t stall_seconds = USUAL_STALL_SECONDS;
    if (!ce_number_setting("CUDAENV_STALL_TIMEOUT", 1, 86400, &stall_seconds, err) ||
        !ce_cache_open(context, NULL, read_only && !address, &results->local, err))
        return false;
    results->context = context;
    results->read_only = read_only;
    results->time_left = 2 * (int64_t)stall_seconds * CE_SECOND;
    results->time_left_to_write = results->time_left * 3 / 10;
    *opened = results;
    if (!address)
        return true;
    struct remote *remote = results->remote = ce_resize(NULL, 1, sizeof *remote);
    *remote = (struct remote){.context = *context, .read_only = read_only};
    remote->context.arena = &remote->arena;
    remote->context.home = ce_copy(&remote->arena, context->home);
    remote->address = ce_copy(&remote->arena, address);
    results->remote_in_use = true;
    return true;
}

void ce_results_close(struct ce_results *results)
{
    if (!results)
        return;
    if (results->added)
        ce_local_store_evict(results->local, NULL, false);
    if (results->remote) {
        ce_cache_close(results->remote->cache);
        ce_buf_free(&results->remote->object);
        ce_arena_free(&results->remote->arena);
        free(results->remote);
    }
    ce_cache_close(results->local);
}

bool ce_results_can_share(const struct ce_results *results)
{
    return results->remote_in_use && !results->read_only;
}

void ce_results_allow(struct ce_results *results, int64_t nanoseconds)
{
    results->time_left += nanoseconds;
    results->time_left_to_write += nanoseconds;
}

static const char *name_of(struct ce_arena *arena, const struct ce_digest *key)
{
    return ce_object_name(arena, CE_RESULTS, ce_digest_hex(key).text);
}

/* What this machine has compiled itself needs no signature. */
static bool is_trusted(struct ce_cache *local, const struct ce_result *result)
{
    if (!local->trust.keys.count || !result->is_copy)
        return true;
    struct ce_digest id = ce_result_id(result);
    const char *refusal = ce_trust_refusal(&local->trust, local->arena, &id, &result->signing);
    if (refusal)
        ce_log(local->context, CE_DETAIL, "A result is passed over: %s", refusal);
    return !refusal;
}

/* An object that is absent or cannot be whole is read as empty. */
static bool read_object(struct ce_cache *cache, const struct ce_digest *key, uint64_t size,
                        struct ce_buf *object, struct ce_error *err)
{
    if (ce_cache_read(cache, CE_RESULTS, ce_digest_hex(key).text, 0, size, object, err))
        return true;
    ce_buf_truncate(object, 0);
    return err->kind == CE_NOT_FOUND || err->kind == CE_INTEGRITY;
}

static struct ce_upload upload_of(struct ce_cache *cache, const struct ce_digest *key,
                                  const struct ce_buf *object)
{
    return (struct ce_upload){.name = name_of(cache->arena, key),
                              .bytes = object->data,
                              .size = object->size,
                              .unlisted = true};
}

/* Says whether the object holds a value for this key that may be used, and puts that in `bytes`.
 * The result borrows from the object. */
static bool take_value(struct ce_cache *local, const struct ce_digest *key,
                       const struct ce_buf *object, bool is_remote, struct ce_result *result,
                       struct ce_buf *bytes)
{
    if (!object->size || !ce_result_decode(object, result) || !ce_digest_equal(&result->key, key))
        return false;
    result->is_copy |= is_remote;
    return is_trusted(local, result) && ce_result_unpack(result, bytes);
}

static bool write_local(struct ce_results *results, const struct ce_result *result,
                        struct ce_error *err)
{
    struct ce_buf object = {0};
    ce_result_encode(result, &object);
    const struct ce_upload upload = upload_of(results->local, &result->key, &object);
    bool ok = ce_cache_write(results->local, &upload, err);
    results->added |= ok;
    ce_buf_free(&object);
    return ok;
}

/* A copy of what a remote holds only saves work, so it must not take the last of the disk. */
static bool has_room(const struct ce_results *results, uint64_t size)
{
    struct ce_error ignored;
    uint64_t available;
    const char *root = results->local->root;
    return ce_make_folders(root, &ignored) && ce_os_free_space(root, &available, &ignored) &&
           available >= size + CE_FREE_SPACE_RESERVE;
}

static bool get_local(struct ce_cache *cache, const struct ce_digest *key, struct ce_buf *bytes,
                      bool *found, struct ce_error *err)
{
    struct ce_buf object = {0};
    struct ce_result result;
    struct ce_error ignored;
    bool ok = read_object(cache, key, CE_WHOLE, &object, err);
    *found = take_value(cache, key, &object, false, &result, bytes);
    ce_buf_free(&object);
    if (*found && !cache->read_only)
        ce_os_set_time(ce_cache_path(cache, name_of(cache->arena, key)), ce_os_now(), &ignored);
    return ok;
}

/* A storage of bundles limits its requests, so it is not asked for single results. */
static bool takes_results(const struct ce_cache *cache)
{
    return cache->remote && !cache->bundled;
}

static void serve_call(void *user)
{
    struct remote *remote = user;
    struct ce_error *err = &remote->err;
    struct ce_cache *cache = remote->cache;
    remote->ok =
        cache || ce_cache_open(&remote->context, remote->address, remote->read_only, &cache, err);
    if (!remote->ok)
        return;
    remote->cache = cache;
    if (!takes_results(cache))
        return;
    const struct ce_upload upload = upload_of(cache, &remote->key, &remote->object);
    remote->ok = remote->writes
                     ? ce_cache_write(cache, &upload, err)
                     : read_object(cache, &remote->key, SHARED_LIMIT + 1, &remote->object, err);
    if (remote->object.size > SHARED_LIMIT)
        remote->ok = ce_fail(err, CE_FAILED, "it sent more than 128 MiB for one result");
}

/* Writes the result, or with NULL reads the key's object into the remote's buffer. */
static bool call_remote(struct ce_results *results, const struct ce_digest *key,
                        const struct ce_result *written, struct ce_error *err)
{
    struct remote *remote = results->remote;
    remote->key = *key;
    remote->writes = written;
    ce_buf_truncate(&remote->object, 0);
    if (written)
        ce_result_encode(written, &remote->object);
    if (remote->object.size > SHARED_LIMIT)
        return true;
    int64_t allowed =
        written ? CE_MIN(results->time_left, results->time_left_to_write) : results->time_left;
    int64_t started = ce_os_ticks();
    remote->context.deadline = started + allowed;
    if (allowed > 0 && !ce_run_until(started + allowed + GRACE, serve_call, remote))
        results->remote = NULL;
    int64_t spent = ce_os_ticks() - started;
    results->time_left -= spent;
    results->time_left_to_write -= written ? spent : 0;
    bool ok = allowed > 0 && results->remote && remote->ok;
    results->remote_in_use = ok && takes_results(remote->cache);
    if (!ok && spent > allowed - CE_SECOND / 10)
        return ce_fail(err, results->time_left > CE_SECOND ? CE_DENIED : CE_UNREACHABLE,
                       "it is too slow; a larger CUDAENV_STALL_TIMEOUT allows it longer");
    if (!ok)
        *err = remote->err;
    return ok;
}

static bool get_remote(struct ce_results *results, const struct ce_digest *key,
                       struct ce_buf *bytes, bool *found, struct ce_error *err)
{
    if (!call_remote(results, key, NULL, err))
        return false;
    struct ce_buf object = results->remote->object;
    struct ce_result result;
    struct ce_error ignored;
    results->remote->object = (struct ce_buf){0};
    *found = take_value(results->local, key, &object, true, &result, bytes);
    if (*found && has_room(results, object.size))
        write_local(results, &result, &ignored);
    if (*found && !results->read_only && result.created < ce_os_now() - REFRESH_AGE) {
        result.created = ce_os_now();
        result.is_copy = false;
        call_remote(results, key, &result, &ignored);
    }
    ce_buf_free(&object);
    return true;
}

bool ce_result_get(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, struct ce_buf *bytes, bool *found,
                   struct ce_error *err)
{
    *found = false;
    if (scope != CE_RESULT_REMOTE && !get_local(results->local, key, bytes, found, err))
        return false;
    return *found || scope == CE_RESULT_LOCAL || !results->remote_in_use ||
           get_remote(results, key, bytes, found, err);
}

/* Beside a remote that takes the result, the local one is optional, as the copy of an entry is. */
static bool store_result(struct ce_results *results, const struct ce_result *result, bool shared,
                         struct ce_error *err)
{
    if (!shared || !ce_results_can_share(results))
        return write_local(results, result, err);
    if (has_room(results, result->packed_size))
        write_local(results, result, err);
    return call_remote(results, &result->key, result, err);
}

bool ce_result_put(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, const void *bytes, size_t size, struct ce_error *err)
{
    struct ce_result result = {.key = *key, .created = ce_os_now()};
    struct ce_buf packed = {0};
    if (results->local->read_only)
        return true;
    bool ok = ce_result_pack(&result, bytes, size, &packed, err);
    if (ok && results->local->trust.signing_key) {
        struct ce_digest id = ce_result_id(&result);
        ok = ce_trust_sign(&results->local->trust, &id, &result.signing, err);
    }
    ok = ok && store_result(results, &result, scope != CE_RESULT_LOCAL, err);
    ce_buf_free(&packed);
    return ok;
}

/* Other programs name files by a digest too. */
static bool is_result(const char *path)
{
    struct ce_buf start = {0};
    struct ce_error ignored;
    bool is_ours = ce_read_range(path, 0, 16, &start, &ignored) && ce_object_has_our_magic(&start);
    ce_buf_free(&start);
    return is_ours;
}

bool ce_results_export(struct ce_results *results, int64_t used_since, const char *folder,
                       size_t *count, struct ce_error *err)
{
    struct ce_cache *cache = results->local;
    struct ce_objects objects = {0};
    *count = 0;
    if (!ce_cache_list_objects(cache, CE_RESULTS, "", &objects, err) ||
        !ce_make_folders(folder, err))
        return false;
    CE_EACH (object, &objects) {
        if (object->modified < used_since)
            continue;
        const char *from =
            ce_cache_path(cache, ce_object_name(cache->arena, CE_RESULTS, object->name));
        const char *to = ce_path_join(cache->arena, folder, object->name);
        if (!is_result(from) || (ce_type_of(to) != CE_ABSENT && !is_result(to)))
            continue;
        if (ce_remove_tree(to, err) && ce_link_or_copy(from, to, err))
            (*count)++;
        else if (err->kind != CE_NOT_FOUND)
            return false;
    }
    return true;
}

static bool import_result(struct ce_results *results, const char *path, const struct ce_digest *key,
                          struct ce_error *err)
{
    struct ce_cache *cache = results->local;
    const char *stored = ce_cache_path(cache, name_of(cache->arena, key));
    struct ce_stat stat, existing;
    if (!ce_os_stat(path, &stat, err) || !ce_os_stat(stored, &existing, err))
        return false;
    if (existing.type != CE_ABSENT && existing.modified >= stat.modified)
        return ce_os_remove_file(path, err);
    int64_t used = CE_MIN(stat.modified, ce_os_now() - IMPORTED_AGE);
    if (!ce_make_parents(stored, err) || !ce_move(path, stored, err) ||
        !ce_os_set_time(stored, used, err))
        return false;
    ce_store_restrict_file(cache->root, stored);
    ce_usage_add(cache->arena, cache->root, stat.size);
    results->added = true;
    return true;
}

bool ce_results_import(struct ce_results *results, const char *folder, size_t *count,
                       struct ce_error *err)
{
    struct ce_arena *arena = results->context->arena;
    struct ce_strings names;
    struct ce_digest key;
    *count = 0;
    if (!ce_list_folder(arena, folder, &names, err))
        return false;
    CE_EACH (name, &names) {
        const char *path = ce_path_join(arena, folder, *name);
        if (!ce_digest_parse(*name, &key) || !is_result(path))
            continue;
        if (!import_result(results, path, &key, err))
            return false;
        (*count)++;
    }
    return true;
}
