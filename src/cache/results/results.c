#include "cudaenv/cache/results.h"

#include "cache/format/result.h"
#include "cache/gc/collect.h"
#include "cache/repo/packs.h"
#include "cache/repo/repo.h"
#include "cache/storage/folder.h"
#include "cache/storage/storage.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "remote.h"

/* A remote's gc goes by an object's time, which only a write can change. So a hit on a result that
 * is older than this writes it again. */
#define REFRESH_AGE (7 * (86400 * CE_SECOND))
/* An imported result's time is at least this far back, so it does not count as used by the job. */
#define IMPORTED_AGE (3600 * CE_SECOND)
/* Trouble with the local cache is told again only after this long without any. */
#define QUIET_SECONDS 600

struct ce_results {
    struct ce_cache *local; /* It is read-only only if there is no remote. */
    struct ce_result_remote *remote;
    _Atomic uint64_t remote_hits;
    atomic_bool has_grown;
    atomic_bool has_failed_locally;
};

/* A compile's notice may end in a log, as in CMake's test of the compiler. So a command that the
 * user has typed gives it `always`. */
static void complain(const struct ce_context *context, const struct ce_error *err, bool always)
{
    if (ce_raise_flag(context, "local cache", QUIET_SECONDS) || always)
        ce_log(context, CE_NOTICE, "compiles are not being cached: %s; %s", err->message,
               err->kind == CE_USAGE ? "correct that setting"
                                     : "set CUDAENV_CACHE_DIR to a folder that can be written");
}

static void fail_locally(struct ce_results *results, const struct ce_error *err)
{
    if (err->kind != CE_INTERRUPTED && !atomic_exchange(&results->has_failed_locally, true))
        complain(results->local->context, err, false);
}

static bool open_results(const struct ce_context *context, const char *remote, bool read_only,
                         struct ce_results *results, struct ce_error *err)
{
    return (context->home || ce_fail(err, CE_FAILED, "there is no home folder")) &&
           ce_result_remote_open(context, remote, read_only, &results->remote, err) &&
           ce_cache_open(context, NULL, read_only && !remote, &results->local, err);
}

struct ce_results *ce_results_open(const struct ce_context *context, const char *remote,
                                   bool read_only)
{
    struct ce_results *results = CE_NEW(context->arena, struct ce_results, 1);
    struct ce_error err;
    if (open_results(context, remote, read_only, results, &err))
        return results;
    complain(context, &err, false);
    return NULL;
}

void ce_results_close(struct ce_results *results)
{
    if (!results)
        return;
    if (results->has_grown)
        ce_local_evict(results->local, NULL, false);
    ce_result_remote_close(results->remote);
    ce_cache_close(results->local);
}

void ce_results_check(const struct ce_context *context, const char *remote)
{
    struct ce_results results = {0};
    struct ce_error err;
    if (!open_results(context, NULL, false, &results, &err) ||
        !ce_make_folders(results.local->root, &err) ||
        !(ce_os_can_write(results.local->root) ||
          ce_fail(&err, CE_DENIED, "cannot write to %s", results.local->root)))
        complain(context, &err, true);
    else if (remote)
        ce_result_remote_check(context, remote);
    ce_cache_close(results.local);
}

void ce_results_note_work(struct ce_results *results, int64_t duration)
{
    if (results)
        ce_result_remote_allow(results->remote, duration / 10);
}

bool ce_results_can_keep(struct ce_results *results)
{
    return !results->has_failed_locally || ce_result_remote_can_write(results->remote);
}

struct ce_remote_counts ce_results_remote_counts(struct ce_results *results)
{
    if (!results)
        return (struct ce_remote_counts){0};
    struct ce_remote_counts counts = ce_result_remote_counts(results->remote);
    counts.hits = results->remote_hits;
    return counts;
}

static const char *path_of(const struct ce_cache *local, const char *name)
{
    return ce_cache_path(local, ce_object_name(local->arena, CE_RESULTS, name));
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

static bool write_local(struct ce_results *results, const struct ce_digest *key,
                        const struct ce_buf *object, struct ce_error *err)
{
    bool ok = ce_result_object_write(results->local, key, object, err);
    if (ok)
        results->has_grown = true;
    return ok;
}

/* A copy of what a remote holds only saves work, so it must not take the last of the disk. */
static void keep_copy(struct ce_results *results, const struct ce_digest *key,
                      const struct ce_buf *object)
{
    struct ce_error ignored;
    uint64_t available;
    const char *root = results->local->root;
    if (ce_make_folders(root, &ignored) && ce_os_free_space(root, &available, &ignored) &&
        available >= object->size + CE_FREE_SPACE_RESERVE)
        write_local(results, key, object, &ignored);
}

static bool get_local(struct ce_results *results, const struct ce_digest *key, struct ce_buf *bytes)
{
    struct ce_cache *local = results->local;
    struct ce_buf object = {0};
    struct ce_result result;
    struct ce_error err;
    if (!ce_result_object_read(local, key, CE_WHOLE, &object, &err))
        fail_locally(results, &err);
    bool found = take_value(local, key, &object, false, &result, bytes);
    ce_buf_free(&object);
    if (found && !local->read_only)
        ce_os_set_time(path_of(local, ce_digest_hex(key).text), ce_os_now(), &err);
    return found;
}

static bool get_remote(struct ce_results *results, const struct ce_digest *key,
                       struct ce_buf *bytes)
{
    struct ce_buf object = {0}, copy = {0}, refreshed = {0};
    struct ce_result result;
    ce_result_remote_read(results->remote, key, &object);
    bool found = take_value(results->local, key, &object, true, &result, bytes);
    if (found) {
        results->remote_hits++;
        ce_result_encode(&result, &copy);
        keep_copy(results, key, &copy);
        ce_buf_free(&copy);
    }
    if (found && result.created < ce_os_now() - REFRESH_AGE) {
        result.created = ce_os_now();
        result.is_copy = false;
        ce_result_encode(&result, &refreshed);
        ce_result_remote_write(results->remote, key, &refreshed, true);
    }
    ce_buf_free(&object);
    return found;
}

bool ce_result_get(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, struct ce_arena *arena, struct ce_cursor *value)
{
    struct ce_buf bytes = {0};
    bool found = results && ((scope != CE_RESULT_REMOTE && get_local(results, key, &bytes)) ||
                             (scope != CE_RESULT_LOCAL && get_remote(results, key, &bytes)));
    size_t size = bytes.size;
    *value = ce_cursor_over(ce_buf_finish(&bytes, arena), size);
    return found;
}

static bool make_object(const struct ce_trust *trust, const struct ce_digest *key,
                        const struct ce_buf *value, struct ce_buf *object, struct ce_error *err)
{
    struct ce_result result = {.key = *key, .created = ce_os_now()};
    struct ce_buf packed = {0};
    bool ok = ce_result_pack(&result, value->data, value->size, &packed, err);
    if (ok && trust->signing_key) {
        const struct ce_digest id = ce_result_id(&result);
        ok = ce_trust_sign(trust, &id, &result.signing, err);
    }
    if (ok)
        ce_result_encode(&result, object);
    ce_buf_free(&packed);
    return ok;
}

/* Beside a remote that takes the result, the local one is optional, as the copy of an entry is. */
void ce_result_put(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, struct ce_buf *value)
{
    struct ce_buf object = {0};
    struct ce_error err;
    if (results && !results->local->read_only) {
        bool ok = make_object(&results->local->trust, key, value, &object, &err);
        bool is_shared = ok && scope != CE_RESULT_LOCAL;
        if (is_shared && ce_result_remote_can_write(results->remote))
            keep_copy(results, key, &object);
        else if (!ok || !write_local(results, key, &object, &err))
            fail_locally(results, &err);
        if (is_shared)
            ce_result_remote_write(results->remote, key, &object, false);
    }
    ce_buf_free(&object);
    ce_buf_free(value);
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

static bool export_result(const char *from, const char *to, size_t *count, struct ce_error *err)
{
    if (!is_result(from) || (ce_type_of(to) != CE_ABSENT && !is_result(to)))
        return true;
    bool ok = ce_remove_tree(to, err) && ce_link_or_copy(from, to, err);
    *count += ok;
    return ok || err->kind == CE_NOT_FOUND;
}

bool ce_results_export(const struct ce_context *context, int64_t used_since, const char *folder,
                       size_t *count, struct ce_error *err)
{
    struct ce_cache *local = NULL;
    struct ce_objects objects = {0};
    *count = 0;
    bool ok = ce_cache_open(context, NULL, false, &local, err) &&
              ce_cache_list_objects(local, CE_RESULTS, "", &objects, err) &&
              ce_make_folders(folder, err);
    CE_EACH (object, &objects)
        ok = ok && (object->modified < used_since ||
                    export_result(path_of(local, object->name),
                                  ce_path_join(context->arena, folder, object->name), count, err));
    ce_cache_close(local);
    return ok;
}

static bool import_result(const struct ce_cache *local, const char *path,
                          const struct ce_digest *key, struct ce_error *err)
{
    const char *stored = path_of(local, ce_digest_hex(key).text);
    struct ce_stat stat, existing;
    if (!ce_os_stat(path, &stat, err) || !ce_os_stat(stored, &existing, err))
        return false;
    if (existing.type != CE_ABSENT && existing.modified >= stat.modified)
        return ce_os_remove_file(path, err);
    int64_t used = CE_MIN(stat.modified, ce_os_now() - IMPORTED_AGE);
    if (!ce_make_parents(stored, err) || !ce_move(path, stored, err) ||
        !ce_os_set_time(stored, used, err))
        return false;
    ce_local_restrict_file(local->root, stored);
    ce_usage_add(local->arena, local->root, stat.size);
    return true;
}

bool ce_results_import(const struct ce_context *context, const char *folder, size_t *count,
                       struct ce_error *err)
{
    struct ce_cache *local = NULL;
    struct ce_strings names = {0};
    struct ce_digest key;
    *count = 0;
    bool ok = ce_cache_open(context, NULL, false, &local, err) &&
              ce_list_folder(context->arena, folder, &names, err);
    CE_EACH (name, &names) {
        const char *path = ce_path_join(context->arena, folder, *name);
        if (ok && ce_digest_parse(*name, &key) && is_result(path)) {
            ok = import_result(local, path, &key, err);
            *count += ok;
        }
    }
    if (*count)
        ce_local_evict(local, NULL, false);
    ce_cache_close(local);
    return ok;
}
