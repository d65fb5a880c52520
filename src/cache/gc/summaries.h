/* How a gc uses and renews a remote's index. The index may only show that there is nothing to do:
 * whatever is deleted is decided from the entries themselves. */
#ifndef CUDAENV_CACHE_GC_SUMMARIES_H
#define CUDAENV_CACHE_GC_SUMMARIES_H

#include "survey.h"

/* Sets `idle` if the index and the listings show nothing to evict, repack or delete. It reads only
 * the entries that the index lacks. When idle, the plan keeps all items and the packs that they
 * need. */
bool ce_gc_check_idle(struct ce_gc_survey *survey, uint64_t limit, bool *idle,
                      struct ce_error *err);
/* Rewrites the index for the entries that stay and for the `fresh` packs, if it differs. */
bool ce_gc_renew_index(struct ce_gc_survey *survey, const struct ce_packs *fresh,
                       struct ce_error *err);

#endif
