#include "cudaenv/cache/results.h"

#include "cache/format/result.h"
#include "cache/gc/limit.h"
#include "cache/repo/local/usage.h"
#include "cache/repo/local_copy.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/move.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <assert.h>

/* A remote's gc goes by an object's time, which only a write can change. So a hit on a result that
 * is older than this writes it again. */
#define REFRESH_AGE (7 * (86400 * CE_SECOND))
/* An imported result's time is at least this far back, so it does not count as used by the job. */
#define IMPORTED_AGE (3600 * CE_SECOND)

struct ce_results {
    const struct ce_context *context;
    const char *address;     /* of the remote, until that has been opened or has failed */
    struct ce_cache *local;  /* It is read-only only if there is no remote. */
    struct ce_cache *remote; /* NULL until it is opened */
    bool remote_in_use;
    bool read_only;
    bool added; /* The local store has grown. */
};

bool ce_results_open(const struct ce_context *context, const char *remote, bool read_only,
                     struct ce_results **opened, struct ce_error *err)
{
    struct ce_results *results = CE_NEW(context->arena, struct ce_results, 1);
    *results = (struct ce_results){.context = context, .address = remote, .read_only = read_only};
    if (!ce_cache_open(context, NULL, read_only && !remote, &results->local, err))
        return false;
    *opened = results;
    return true;
}

void ce_results_close(struct ce_results *results)
{
    if (!results)
        return;
    if (results->added)
        ce_local_store_evict(results->local, NULL, false);
    ce_cache_close(results->remote);
    ce_cache_close(results->local);
}

/* A storage of bundles limits its requests, so it is not asked for single results. */
static bool open_remote(struct ce_results *results, struct ce_error *err)
{
    const char *address = results->address;
    results->address = NULL;
    if (!address)
        return true;
    /* A compile can always go on without the remote, so it should not wait long for one. */
    struct ce_context *context = CE_NEW(results->context->arena, struct ce_context, 1);
    *context = *results->context;
    context->fail_fast = true;
    if (!ce_cache_open(context, address, results->read_only, &results->remote, err)) {
        results->remote = NULL;
        return false;
    }
    results->remote_in_use = results->remote->remote && !results->remote->bundled;
    return true;
}

static const char *name_of(struct ce_arena *arena, const struct ce_digest *key)
{
    return ce_object_name(arena, CE_RESULTS, ce_digest_hex(key).text);
}

/* What this machine has compiled itself needs no signature. */
static bool is_trusted(struct ce_cache *cache, const struct ce_result *result)
{
    if (!cache->trust.keys.count || !(cache->remote || result->is_copy))
        return true;
    struct ce_digest id = ce_result_id(result);
    const char *refusal = ce_trust_refusal(&cache->trust, cache->arena, &id, &result->signing);
    if (refusal)
        ce_log(cache->context, CE_DETAIL, "A result is passed over: %s", refusal);
    return !refusal;
}

/* The result borrows from `object`. */
static bool read_result(struct ce_cache *cache, const struct ce_digest *key, struct ce_buf *object,
                        struct ce_result *result, bool *found, struct ce_error *err)
{
    *found = false;
    if (!ce_cache_read(cache, CE_RESULTS, ce_digest_hex(key).text, 0, CE_WHOLE, object, err))
        return err->kind == CE_NOT_FOUND || err->kind == CE_INTEGRITY;
    *found = ce_result_decode(object, result) && ce_digest_equal(&result->key, key) &&
             is_trusted(cache, result);
    return true;
}

static bool write_result(struct ce_cache *cache, const struct ce_result *result, bool as_copy,
                         struct ce_error *err)
{
    struct ce_buf object = {0};
    ce_result_encode(result, &object);
    struct ce_upload upload = {.name = name_of(cache->arena, &result->key),
                               .bytes = object.data,
                               .size = object.size,
                               .unlisted = true};
    bool ok = as_copy ? ce_local_keep_object(cache, &upload) : ce_cache_write(cache, &upload, err);
    ce_buf_free(&object);
    return ok;
}

static bool get_local(struct ce_cache *cache, const struct ce_digest *key, struct ce_buf *bytes,
                      bool *found, struct ce_error *err)
{
    struct ce_buf object = {0};
    struct ce_result result;
    struct ce_error ignored;
    bool ok = read_result(cache, key, &object, &result, found, err);
    *found = *found && ce_result_unpack(&result, bytes);
    ce_buf_free(&object);
    if (*found && !cache->read_only)
        ce_os_set_time(ce_cache_path(cache, name_of(cache->arena, key)), ce_os_now(), &ignored);
    return ok;
}

static bool get_remote(struct ce_results *results, const struct ce_digest *key,
                       struct ce_buf *bytes, bool *found, struct ce_error *err)
{
    struct ce_buf object = {0};
    struct ce_result result;
    struct ce_error ignored;
    results->remote_in_use = read_result(results->remote, key, &object, &result, found, err);
    *found = *found && ce_result_unpack(&result, bytes);
    if (*found && !results->read_only && result.created < ce_os_now() - REFRESH_AGE) {
        result.created = ce_os_now();
        write_result(results->remote, &result, false, &ignored);
    }
    if (*found) {
        result.is_copy = true;
        results->added |= write_result(results->remote, &result, true, &ignored);
    }
    ce_buf_free(&object);
    return results->remote_in_use;
}

bool ce_result_get(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, struct ce_buf *bytes, bool *found,
                   struct ce_error *err)
{
    *found = false;
    if (scope != CE_RESULT_REMOTE && !get_local(results->local, key, bytes, found, err))
        return false;
    if (*found || scope == CE_RESULT_LOCAL)
        return true;
    return open_remote(results, err) &&
           (!results->remote_in_use || get_remote(results, key, bytes, found, err));
}

/* Beside a remote that takes the result, the local one is optional, as the copy of an entry is. */
static bool store_result(struct ce_results *results, const struct ce_result *result, bool shared,
                         struct ce_error *err)
{
    struct ce_error remote_error;
    bool opened = !shared || open_remote(results, &remote_error);
    if (shared && results->remote_in_use) {
        assert(results->remote);
        results->added |= write_result(results->remote, result, true, err);
        results->remote_in_use = write_result(results->remote, result, false, err);
        return results->remote_in_use;
    }
    results->added = true;
    bool ok = write_result(results->local, result, false, err);
    if (!opened)
        *err = remote_error;
    return ok && opened;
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
    ok = ok && store_result(results, &result, scope != CE_RESULT_LOCAL && !results->read_only, err);
    ce_buf_free(&packed);
    return ok;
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
        if (!ce_digest_parse(*name, &key))
            continue;
        if (!import_result(results, ce_path_join(arena, folder, *name), &key, err))
            return false;
        (*count)++;
    }
    return true;
}
