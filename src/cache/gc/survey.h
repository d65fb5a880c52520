/* What a gc finds in a cache, as the input of its eviction. */
#ifndef CUDAENV_CACHE_GC_SURVEY_H
#define CUDAENV_CACHE_GC_SURVEY_H

#include "cache/repo/hints.h"
#include "cache/repo/packs.h"
#include "cudaenv/cache/gc.h"
#include "eviction.h"
#include "lease.h"

struct ce_gc_survey {
    struct ce_cache *cache;
    struct ce_gc_lease *lease;
    int64_t grace; /* how long a remote's pack stays after it was written or retired */
    struct ce_eviction eviction;
    struct ce_marks marks;
    struct ce_remote_index index;
    struct ce_objects locations;
};

/* Lists the cache, and reads a remote's index. What is too old has its verdict already. The caller
 * frees the survey, also after a failure. */
bool ce_gc_survey_take(struct ce_cache *cache, const struct ce_gc_request *request,
                       struct ce_gc_lease *lease, struct ce_gc_survey *survey,
                       struct ce_error *err);
/* Reads the entries that have neither a verdict nor a summary yet. A damaged one is to be evicted.
 */
bool ce_gc_survey_read_entries(struct ce_gc_survey *survey, struct ce_error *err);
/* Returns whether nothing but an entry's need of it would keep the pack. */
bool ce_gc_survey_may_delete(const struct ce_gc_survey *survey, const struct ce_gc_pack *pack);
void ce_gc_survey_free(struct ce_gc_survey *survey);

/* How a gc uses and renews a remote's index. The index may only show that there is nothing to do:
 * whatever is deleted is decided from the entries themselves. */

/* Sets `idle` if the index and the listings show nothing to evict, repack or delete. It reads only
 * the entries that the index lacks. When idle, the eviction keeps all items and the packs that they
 * need. */
bool ce_gc_check_idle(struct ce_gc_survey *survey, uint64_t limit, bool *idle,
                      struct ce_error *err);
/* Rewrites the index for the entries that stay and for the `fresh` packs, if it differs. */
bool ce_gc_renew_index(struct ce_gc_survey *survey, const struct ce_packs *fresh,
                       struct ce_error *err);

#endif
