/* Copies the live chunks out of packs, so that those can be deleted.
 *
 * The new packs are stored first, and then each entry's new locations. The old packs are not
 * touched, so a kill at any point leaves every entry whole. */
#ifndef CUDAENV_CACHE_GC_REPACK_H
#define CUDAENV_CACHE_GC_REPACK_H

#include "survey.h"

/* Repacks those packs that the eviction has chosen, as far as their live bytes fit in `room`, but
 * at least one. They are then retired and no longer needed. `fresh` gains the packs that were
 * written, and `more` says whether any are left for another call. */
bool ce_gc_repack(struct ce_gc_survey *survey, uint64_t room, struct ce_packs *fresh, bool *more,
                  struct ce_error *err);

#endif
