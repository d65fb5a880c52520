#include "candidate.h"

#include "cache/key/scope.h"
#include "cache/repo/candidates.h"
#include "cache/repo/entries.h"
#include "cudaenv/cache/restore.h"
#include "cudaenv/core/text.h"

/* Each look at a variant costs a request. */
#define VARIANT_LIMIT 8

bool ce_candidate_open(struct ce_cache *cache, const char *stored_key, struct ce_entry *entry,
                       const char **reason, struct ce_error *err)
{
    *reason = NULL;
    if (!ce_entry_load_unverified(cache, cache->arena, stored_key, entry, err)) {
        if (err->kind == CE_INTEGRITY)
            *reason = CE_DAMAGED;
        else if (err->kind == CE_UNSUPPORTED)
            *reason = CE_LATER_FORMAT;
        return false;
    }
    const char *refusal = ce_entry_refusal(cache, entry);
    if (!refusal)
        return true;
    *reason = CE_UNTRUSTED;
    return ce_fail(err, CE_INTEGRITY, "%s", refusal);
}

/* Sets `variant` if the entry agrees with the run. */
static bool try_variant(struct ce_cache *cache, const struct ce_run_facts *run, const char *key,
                        const char **variant, struct ce_error *err)
{
    struct ce_entry entry;
    const char *reason;
    if (!ce_candidate_open(cache, key, &entry, &reason, err))
        return reason || err->kind == CE_NOT_FOUND;
    if (!ce_mismatch_as_result(cache->arena, run, &entry).reason)
        *variant = key;
    return true;
}

bool ce_candidate_find_variant(struct ce_cache *cache, const struct ce_run_facts *run,
                               const char *stored_key, const char **variant, struct ce_error *err)
{
    *variant = NULL;
    for (unsigned slot = 1; !*variant && slot < CE_VARIANT_SLOTS; slot++)
        if (!try_variant(cache, run, ce_variant_key(cache->arena, run, stored_key, slot), variant,
                         err))
            return false;
    return *variant || ce_candidate_list_variants(cache, run, stored_key, variant, err);
}

bool ce_candidate_list_variants(struct ce_cache *cache, const struct ce_run_facts *run,
                                const char *stored_key, const char **variant, struct ce_error *err)
{
    *variant = NULL;
    struct ce_candidates *candidates =
        ce_candidates_new(cache, ce_variants_prefix(cache->arena, stored_key));
    for (unsigned looked = 0; !*variant && looked < VARIANT_LIMIT; looked++) {
        const struct ce_entry_info *info;
        if (!ce_candidates_next(candidates, &info, err))
            return false;
        if (!info)
            break;
        if (ce_is_variant_of(cache->arena, info->key, stored_key) &&
            !try_variant(cache, run, info->key, variant, err))
            return false;
    }
    return true;
}

bool ce_cache_find_variant(struct ce_cache *cache, const struct ce_restore_request *request,
                           const char **stored, struct ce_error *err)
{
    struct ce_run_facts run = {.key = request->origin, .command = &request->command};
    const char *variant = NULL;
    *stored = request->key;
    if (!request->origin->parts.count)
        return true;
    if (!try_variant(cache, &run, request->key, &variant, err) ||
        (!variant && !ce_candidate_find_variant(cache, &run, request->key, &variant, err)))
        return false;
    *stored = variant ? variant : request->key;
    return true;
}

bool ce_cache_remove_with_variants(struct ce_cache *cache, const char *key, struct ce_error *err)
{
    struct ce_entry_infos entries;
    struct ce_error failure;
    bool removed = ce_cache_remove(cache, key, err);
    if (!removed && err->kind != CE_NOT_FOUND)
        return false;
    /* A server may let a writer delete what it cannot list. */
    if (!ce_cache_list(cache, ce_variants_prefix(cache->arena, key), &entries, &failure))
        return removed;
    CE_EACH (entry, &entries) {
        if (!ce_is_variant_of(cache->arena, entry->key, key))
            continue;
        if (!ce_cache_remove(cache, entry->key, err))
            return false;
        removed = true;
    }
    return removed;
}
