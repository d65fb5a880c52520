/* One run of the gc, and the eviction that keeps the local cache within its limit. */
#include "collect.h"

#include "cache/repo/objects.h"
#include "cache/repo/packs.h"
#include "cudaenv/core/text.h"
#include "migrate.h"
#include "repack.h"
#include "survey.h"
#include "sweep.h"

/* The local cache is repacked in steps of at most this size, each of which frees its old packs. */
#define LOCAL_STEP_SIZE (1 * CE_GIB)

struct collection {
    struct ce_cache *cache;
    const struct ce_gc_request *request;
    struct ce_gc_lease lease;
    struct ce_gc_survey survey;
    struct ce_packs fresh;
};

static uint64_t room_for_repacking(const struct ce_cache *cache)
{
    struct ce_error ignored;
    uint64_t available = 0;
    if (cache->remote)
        return UINT64_MAX;
    ce_os_free_space(cache->root, &available, &ignored);
    return CE_MIN(available / 2, LOCAL_STEP_SIZE);
}

/* Deleting comes first, so that on a full disk it makes the room that repacking needs. */
static bool free_packs(struct collection *collection, struct ce_error *err)
{
    struct ce_gc_survey *survey = &collection->survey;
    if (!ce_gc_delete_packs(survey, err))
        return false;
    for (bool more = true; more;) {
        uint64_t room = room_for_repacking(collection->cache);
        if (!ce_gc_repack(survey, room, &collection->fresh, &more, err)) {
            if (err->kind != CE_NO_SPACE || collection->cache->remote)
                return false;
            ce_log(collection->cache->context, CE_NOTICE,
                   "there is no room to repack, so packs that are partly in use stay; a lower "
                   "--max-size frees more");
            return true;
        }
        if (!ce_gc_delete_packs(survey, err))
            return false;
    }
    return true;
}

static void count_items(const struct ce_eviction *eviction, struct ce_gc_result *result,
                        uint64_t *cost)
{
    CE_EACH (item, &eviction->items) {
        if (item->verdict == CE_GC_KEEP) {
            *(item->is_result ? &result->results_kept : &result->entries_kept) += 1;
            result->bytes_kept += item->object.size;
            *cost += item->cost;
        } else if (item->verdict == CE_GC_EVICT) {
            const char *key = item->summary
                                  ? item->summary->info.key
                                  : ce_entry_key_in_name(eviction->arena, item->object.name);
            if (item->is_result)
                result->results_removed++;
            else
                CE_PUSH(eviction->arena, &result->removed, key);
            result->bytes_freed += item->object.size;
        }
    }
}

/* Fills in the result, and returns the room that the local cache takes now. */
static uint64_t tally(const struct collection *collection, uint64_t estimated_fresh,
                      struct ce_gc_result *result)
{
    uint64_t cost = 0, written = estimated_fresh;
    count_items(&collection->survey.eviction, result, &cost);
    CE_EACH (each, &collection->survey.eviction.packs) {
        const struct ce_gc_pack *pack = *each;
        uint64_t size = CE_MIN(pack->object.size, pack->cost);
        *(pack->deleted ? &result->bytes_freed : &result->bytes_kept) += size;
        result->bytes_pending += pack->deleted || pack->needed ? 0 : size;
        result->packs_repacked += pack->retired;
        cost += pack->deleted ? 0 : pack->cost;
    }
    CE_EACH (pack, &collection->fresh)
        written += (*pack)->size;
    result->bytes_kept += written;
    result->bytes_freed -= CE_MIN(written, result->bytes_freed);
    return cost + written;
}

/* Marks the packs as a real run would leave them, and returns the size of those it would write. */
static uint64_t simulate(struct ce_gc_survey *survey)
{
    uint64_t written = 0;
    CE_EACH (each, &survey->eviction.packs) {
        struct ce_gc_pack *pack = *each;
        written += pack->repack ? pack->live : 0;
        pack->retired = pack->repack;
        pack->needed &= !pack->repack;
        pack->deleted = !pack->needed && ce_gc_survey_may_delete(survey, pack);
    }
    return written;
}

static bool carry_out(struct collection *collection, struct ce_error *err)
{
    struct ce_cache *cache = collection->cache;
    struct ce_gc_survey *survey = &collection->survey;
    if (!ce_gc_remove_evicted(survey, err))
        return false;
    if (ce_cache_has_remote_index(cache) && !collection->lease.mark) {
        ce_log(cache->context, CE_NOTICE,
               "another gc is at work on this remote, so this one frees no packs; one that was "
               "killed stops counting after 20 minutes");
        return true;
    }
    if (!free_packs(collection, err) || !ce_gc_remove_litter(survey, err))
        return false;
    if (cache->remote)
        return ce_gc_renew_index(survey, &collection->fresh, err);
    ce_pack_index_add(cache, &collection->fresh);
    return ce_pack_index_update(cache, err);
}

static bool collect_fully(struct collection *collection, struct ce_gc_result *result,
                          struct ce_error *err)
{
    struct ce_cache *cache = collection->cache;
    const struct ce_gc_request *request = collection->request;
    struct ce_gc_survey *survey = &collection->survey;
    bool needs_lease = ce_cache_has_remote_index(cache) && !request->dry_run;
    if ((needs_lease && !ce_gc_lease_take(cache, &collection->lease, err)) ||
        !ce_gc_survey_take(cache, request, &collection->lease, survey, err) ||
        !ce_gc_survey_read_entries(survey, err))
        return false;
    ce_eviction_decide(&survey->eviction, request->size);
    ce_eviction_choose_repacks(&survey->eviction, request->size);
    if (!ce_gc_spare_foreign_files(survey, err))
        return false;
    if (request->dry_run) {
        tally(collection, simulate(survey), result);
        return true;
    }
    if (!carry_out(collection, err))
        return false;
    uint64_t usage = tally(collection, 0, result);
    if (!cache->remote)
        ce_usage_set(cache->arena, cache->root, usage);
    return true;
}

/* A remote that needs nothing done costs a few listings and its index, however many entries it has.
 */
static bool try_index(struct collection *collection, bool *idle, struct ce_gc_result *result,
                      struct ce_error *err)
{
    const struct ce_gc_request *request = collection->request;
    struct ce_gc_survey *survey = &collection->survey;
    bool ok = ce_gc_survey_take(collection->cache, request, &collection->lease, survey, err) &&
              ce_gc_check_idle(survey, request->size, idle, err) &&
              (!*idle || request->dry_run || ce_gc_renew_index(survey, &collection->fresh, err));
    if (ok && *idle)
        tally(collection, 0, result);
    ce_gc_survey_free(survey);
    return ok;
}

/* A gc sees neither the fallback nor the copies of a remote. */
static struct ce_cache own_part_of(const struct ce_cache *cache)
{
    struct ce_cache own = *cache;
    own.fallback = NULL;
    own.local = NULL;
    return own;
}

/* For the local cache, the caller holds its lock exclusively. */
static bool collect(struct ce_cache *cache, const struct ce_gc_request *request,
                    struct ce_gc_result *result, struct ce_error *err)
{
    struct ce_cache own = own_part_of(cache);
    struct collection collection = {.cache = &own, .request = request};
    bool idle = false;
    own.read_only |= request->dry_run;
    *result = (struct ce_gc_result){0};
    bool ok = (!ce_cache_has_remote_index(cache) || try_index(&collection, &idle, result, err)) &&
              (idle || collect_fully(&collection, result, err));
    ce_gc_survey_free(&collection.survey);
    ce_gc_lease_release(&collection.lease);
    return ok;
}

uint64_t ce_cache_size_limit(const struct ce_cache *cache)
{
    return cache->remote ? UINT64_MAX : cache->size_limit;
}

bool ce_cache_gc(struct ce_cache *cache, const struct ce_gc_request *request,
                 struct ce_gc_result *result, struct ce_error *err)
{
    struct ce_cache own = own_part_of(cache);
    struct ce_lock lock = {0};
    bool ok = (request->dry_run || ce_cache_check_writable(cache, err)) &&
              (cache->remote || ce_cache_enter(cache, !request->dry_run, &lock, err)) &&
              (request->dry_run || ce_gc_migrate(&own, err)) &&
              collect(cache, request, result, err);
    ce_lock_release(&lock);
    return ok;
}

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
    if (!collect(local, &request, &result, err))
        return false;
    if (result.removed.count)
        ce_log(local->context, CE_STATUS, "Evicted %s to keep the local cache within %s",
               ce_plural(local->arena, result.removed.count, "entry", "entries"),
               ce_format_size(local->arena, local->size_limit));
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

void ce_local_evict(struct ce_cache *local, const char *spared, bool patient)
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
        ce_local_evict(cache, spared, true);
    else if (cache->local && cache->copied)
        ce_local_evict(cache->local, NULL, true);
}
