/* Opens an entry that a restore might take, and says why one cannot be used. */
#ifndef CUDAENV_CACHE_RESTORE_CANDIDATE_H
#define CUDAENV_CACHE_RESTORE_CANDIDATE_H

#include "cache/key/variant.h"

/* With those of variant.h, these are the reasons of struct ce_passed_over, which users see in JSON.
 */
#define CE_DAMAGED "damaged"
#define CE_UNTRUSTED "untrusted"
#define CE_LATER_FORMAT "later-format"
#define CE_OTHER_FLAGS "other-flags"
#define CE_IN_THE_WAY "in-the-way"

/* When this fails and sets `reason`, the fault is this entry's alone, and another may still do. An
 * absent entry is CE_NOT_FOUND, without a reason. */
bool ce_candidate_open(struct ce_cache *cache, const char *stored_key, struct ce_entry *entry,
                       const char **reason, struct ce_error *err);

/* Gives the stored key of the first variant that can be read and agrees with the run, or NULL. */
bool ce_candidate_find_variant(struct ce_cache *cache, const struct ce_run_facts *run,
                               const char *stored_key, const char **variant, struct ce_error *err);
/* The same, but it looks only at the newest variants of a listing. A variant's key depends on all
 * that its run knew, so this is how "cache restore", which knows no command, finds the result of a
 * "cache run". */
bool ce_candidate_list_variants(struct ce_cache *cache, const struct ce_run_facts *run,
                                const char *stored_key, const char **variant, struct ce_error *err);

#endif
