#include "cudaenv/cache/results.h"

#include "cache/gc/collect.h"
#include "cache/storage/folder.h"
#include "cache/storage/remote.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "outbox.h"

/* A remote's gc goes by an object's time, which only a write can change. So a hit on a result that
 * is older than this writes it again. */
#define REFRESH_AGE (7 * (86400 * CE_SECOND))
/* An imported result's time is at least this far back, so it does not count as used by the job. */
#define IMPORTED_AGE (3600 * CE_SECOND)

/* What went to a remote without our signature is still to be sent with it. */
static uint64_t destination_of(const struct ce_cache *local, const char *address)
{
    const struct ce_secret_key *key = local->trust.signing_key;
    const char *place = ce_remote_place_of_results(local->arena, address);
    if (!place)
        return 0;
    struct ce_buf bytes = {0};
    ce_put_text(&bytes, place);
    ce_put_text(&bytes, key ? ce_public_key_text(local->arena, &key->public_key) : "");
    const struct ce_digest digest = ce_digest_finish(&bytes);
    uint64_t number;
    memcpy(&number, &digest, sizeof number);
    return number | 1;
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
    *results = (struct ce_results){.address = remote, .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (!open_results(context, remote, read_only, results, &err)) {
        ce_store_complain(context, &err, false);
        return NULL;
    }
    results->destination = remote && !read_only ? destination_of(results->local, remote) : 0;
    return results;
}

void ce_results_close(struct ce_results *results)
{
    if (!results)
        return;
    ce_store_finish_uploads(results);
    ce_result_remote_close(results->remote);
    ce_outbox_send(results);
    if (results->has_grown)
        ce_local_evict(results->local, NULL, false);
    ce_cache_close(results->local);
    ce_buf_free(&results->used);
    ce_buf_free(&results->asked_value);
}

void ce_results_check(const struct ce_context *context, const char *remote)
{
    struct ce_results results = {0};
    struct ce_error err;
    if (!open_results(context, NULL, false, &results, &err) ||
        !ce_make_folders(results.local->root, &err) ||
        !(ce_os_can_write(results.local->root) ||
          ce_fail(&err, CE_DENIED, "cannot write to %s", results.local->root)))
        ce_store_complain(context, &err, true);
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
    return !results->local->read_only &&
           (!results->has_failed_locally || ce_result_remote_can_write(results->remote));
}

struct ce_remote_counts ce_results_remote_counts(struct ce_results *results)
{
    if (!results)
        return (struct ce_remote_counts){0};
    ce_store_finish_uploads(results);
    struct ce_remote_counts counts = ce_result_remote_counts(results->remote);
    counts.hits = results->remote_hits;
    return counts;
}

static void note_use(struct ce_results *results, const struct ce_result *result)
{
    if (result->notes.rests_on_unchecked || (result->is_copy && !results->local->trust.keys.count))
        results->has_used_unchecked = true;
    if (ce_store_is_unsent(results, result))
        results->has_used_unsent = true;
    if (!result->notes.is_shared)
        return;
    pthread_mutex_lock(&results->mutex);
    ce_put_digest(&results->used, &result->key);
    pthread_mutex_unlock(&results->mutex);
}

static bool get(struct ce_results *results, const struct ce_digest *key, bool is_remote,
                struct ce_buf *value)
{
    struct ce_loaded_result loaded = {0};
    bool found = (is_remote ? ce_store_read_remote : ce_store_read_local)(results, key, &loaded) &&
                 ce_result_unpack(&loaded.result, value);
    if (found)
        note_use(results, &loaded.result);
    else
        ce_buf_truncate(value, 0);
    if (found && is_remote) {
        results->remote_hits++;
        ce_store_write_local(results, &loaded.result, true);
        if (loaded.result.created < ce_os_now() - REFRESH_AGE)
            ce_store_write_remote(results, loaded.result, true);
    }
    ce_buf_free(&loaded.bytes);
    return found;
}

bool ce_result_get(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, struct ce_arena *arena, struct ce_cursor *value)
{
    struct ce_buf bytes = {0};
    bool found = results && ((scope != CE_RESULT_REMOTE && get(results, key, false, &bytes)) ||
                             (scope != CE_RESULT_LOCAL && get(results, key, true, &bytes)));
    size_t size = bytes.size;
    if (results && scope == CE_RESULT_REMOTE) {
        pthread_mutex_lock(&results->mutex);
        results->asked_key = *key;
        ce_buf_truncate(&results->asked_value, 0);
        ce_buf_add_bytes(&results->asked_value, ce_buf_text(&bytes), size);
        pthread_mutex_unlock(&results->mutex);
    }
    *value = ce_cursor_over(ce_buf_finish(&bytes, arena), size);
    return found;
}

static void put(struct ce_results *results, const struct ce_digest *key, bool is_shared,
                bool is_whole, struct ce_buf *value)
{
    struct ce_loaded_result made = {0};
    if (results && !results->local->read_only && ce_store_make(results, key, value, &made)) {
        if (is_shared) {
            made.result.notes = ce_store_notes(results, is_whole);
            ce_store_write_both(results, &made);
            note_use(results, &made.result);
        } else {
            ce_store_write_local(results, &made.result, false);
        }
    }
    ce_buf_free(&made.bytes);
    ce_buf_free(value);
}

void ce_result_put(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, struct ce_buf *value)
{
    put(results, key, scope != CE_RESULT_LOCAL, false, value);
}

void ce_result_put_whole(struct ce_results *results, const struct ce_digest *key,
                         struct ce_buf *value)
{
    put(results, key, true, true, value);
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
                    export_result(ce_result_path(local, object->name),
                                  ce_path_join(context->arena, folder, object->name), count, err));
    ce_cache_close(local);
    return ok;
}

static bool import_result(const struct ce_cache *local, const char *path,
                          const struct ce_digest *key, struct ce_error *err)
{
    const char *stored = ce_result_path(local, ce_digest_hex(key).text);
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
