#include "limit.h"

#include "cache/repo/local/usage.h"
#include "collect.h"
#include "cudaenv/core/text.h"

static bool add_folder(struct ce_cache *local, const char *folder, size_t *count, uint64_t *bytes,
                       struct ce_error *err)
{
    struct ce_objects objects = {0};
    if (!ce_cache_list_objects(local, folder, "", &objects, err))
        return false;
    *count = objects.count;
    CE_EACH (object, &objects)
        *bytes += ce_usage_of_file(object->size);
    return true;
}

bool ce_cache_measure(struct ce_cache *local, struct ce_cache_size *size, struct ce_error *err)
{
    size_t packs;
    *size = (struct ce_cache_size){0};
    return add_folder(local, CE_ENTRIES, &size->entries, &size->entry_bytes, err) &&
           add_folder(local, CE_PACKS, &packs, &size->entry_bytes, err) &&
           add_folder(local, CE_RESULTS, &size->results, &size->result_bytes, err);
}

static bool measure(struct ce_cache *local, uint64_t *usage, struct ce_error *err)
{
    struct ce_cache_size size;
    if (!ce_cache_measure(local, &size, err))
        return false;
    *usage = size.entry_bytes + size.result_bytes;
    ce_usage_set(local->arena, local->root, *usage);
    return true;
}

static bool is_past_limit(struct ce_cache *local, bool *past, struct ce_error *err)
{
    uint64_t usage;
    if (!ce_usage_get(local->arena, local->root, &usage) && !measure(local, &usage, err))
        return false;
    *past = usage > local->size_limit;
    return true;
}

/* With a tenth to spare, the next saves need not evict again. */
static bool evict(struct ce_cache *local, const char *spared, struct ce_error *err)
{
    struct ce_gc_request request = {.size = local->size_limit - local->size_limit / 10,
                                    .age_seconds = UINT64_MAX,
                                    .spared = spared};
    struct ce_gc_result result;
    if (!ce_gc_collect(local, &request, &result, err))
        return false;
    if (result.removed.count)
        ce_log(local->context, CE_STATUS, "Evicted %zu entries to keep the local store within %s",
               result.removed.count, ce_format_size(local->arena, local->size_limit));
    if (spared && result.entries_kept == 1 && result.bytes_kept > local->size_limit)
        ce_log(local->context, CE_NOTICE, "this entry alone is larger than CUDAENV_CACHE_MAX_SIZE");
    return true;
}

static bool evict_if_past_limit(struct ce_cache *local, const char *spared, bool patient,
                                struct ce_lock *lock, struct ce_error *err)
{
    const char *path = ce_cache_path(local, "locks/store");
    bool past;
    if (!is_past_limit(local, &past, err))
        return false;
    if (!past)
        return true;
    unsigned flags = CE_LOCK_OPTIONAL | (patient ? CE_LOCK_BRIEF_WAIT : CE_LOCK_NO_WAIT);
    if (!ce_lock_take(local->context, path, flags, "running saves and restores", lock, err))
        return err->kind == CE_EXISTS;
    /* Whoever had the lock before may have evicted already. */
    return is_past_limit(local, &past, err) && (!past || evict(local, spared, err));
}

void ce_local_store_evict(struct ce_cache *local, const char *spared, bool patient)
{
    struct ce_lock lock = {0};
    struct ce_error err;
    if (!evict_if_past_limit(local, spared, patient, &lock, &err))
        ce_log(local->context, CE_NOTICE, "cannot keep the cache within its size limit: %s",
               err.message);
    ce_lock_release(&lock);
}

/* What a remote has as well is not worth going past the limit for, so no copy is spared. */
void ce_cache_keep_within_limit(struct ce_cache *cache, const char *spared)
{
    if (!cache->remote)
        ce_local_store_evict(cache, spared, true);
    else if (cache->local && cache->copied)
        ce_local_store_evict(cache->local, NULL, true);
}
