/* The steps of a gc that delete. */
#ifndef CUDAENV_CACHE_GC_SWEEP_H
#define CUDAENV_CACHE_GC_SWEEP_H

#include "survey.h"

/* Takes the user's files out of what the eviction would remove. Call it before the other steps, and
 * in a dry run too. */
bool ce_gc_spare_foreign_files(struct ce_gc_survey *survey, struct ce_error *err);
/* Removes the entries and the results that the eviction evicts. */
bool ce_gc_remove_evicted(struct ce_gc_survey *survey, struct ce_error *err);
/* Deletes the packs that no entry needs and that are past the grace period. On a remote it spares
 * those that a save has begun to use since the survey. */
bool ce_gc_delete_packs(struct ce_gc_survey *survey, struct ce_error *err);
/* Removes the locations, marks and hints that no longer refer to anything, and what killed commands
 * have left behind. */
bool ce_gc_remove_litter(struct ce_gc_survey *survey, struct ce_error *err);

#endif
