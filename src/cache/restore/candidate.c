#include "candidate.h"

#include "cache/repo/entries.h"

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
