#include "collect.h"

#include "cache/repo/entry/names.h"
#include "cache/repo/local/pack_index.h"
#include "cache/repo/local/usage.h"
#include "repack.h"
#include "summaries.h"
#include "sweep.h"

/* The local store is repacked in steps of at most this size, each of which frees its old packs. */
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

static void count_items(const struct ce_gc_plan *plan, struct ce_gc_result *result, uint64_t *cost)
{
    CE_EACH (item, &plan->items) {
        if (item->verdict == CE_GC_KEEP) {
            *(item->is_result ? &result->results_kept : &result->entries_kept) += 1;
            result->bytes_kept += item->object.size;
            *cost += item->cost;
        } else if (item->verdict == CE_GC_EVICT) {
            const char *key = item->summary ? item->summary->info.key
                                            : ce_entry_key_in_name(plan->arena, item->object.name);
            if (item->is_result)
                result->results_removed++;
            else
                CE_PUSH(plan->arena, &result->removed, key);
            result->bytes_freed += item->object.size;
        }
    }
}

/* Fills in the result, and returns the room that the store takes now. */
static uint64_t tally(const struct collection *collection, uint64_t estimated_fresh,
                      struct ce_gc_result *result)
{
    uint64_t cost = 0, written = estimated_fresh;
    count_items(&collection->survey.plan, result, &cost);
    CE_EACH (each, &collection->survey.plan.packs) {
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
    CE_EACH (each, &survey->plan.packs) {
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
    if (cache->bundled)
        return true;
    if (cache->remote && !collection->lease.mark) {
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
    ce_gc_plan_evict(&survey->plan, request->size);
    ce_gc_plan_repack(&survey->plan, request->size);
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

bool ce_gc_collect(struct ce_cache *cache, const struct ce_gc_request *request,
                   struct ce_gc_result *result, struct ce_error *err)
{
    struct ce_cache own_store = *cache;
    struct collection collection = {.cache = &own_store, .request = request};
    bool idle = false;
    own_store.fallback = NULL;
    own_store.local = NULL;
    own_store.read_only |= request->dry_run;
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
    struct ce_lock lock = {0};
    bool ok = (request->dry_run || ce_cache_check_writable(cache, err)) &&
              (cache->remote || ce_cache_enter(cache, !request->dry_run, &lock, err)) &&
              ce_gc_collect(cache, request, result, err);
    ce_lock_release(&lock);
    return ok;
}
