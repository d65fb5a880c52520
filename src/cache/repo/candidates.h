/* The entries that a restore may take for a prefix, newest first. */
#ifndef CUDAENV_CACHE_REPO_CANDIDATES_H
#define CUDAENV_CACHE_REPO_CANDIDATES_H

#include "cache/format/entry.h"
#include "repo.h"

struct ce_candidates;

/* The result belongs to the cache's arena. Nothing is read yet. Where `prefix` has been cut short,
 * as stored keys are, `uncut` is all of it, and otherwise NULL. */
struct ce_candidates *ce_candidates_new(struct ce_cache *cache, const char *prefix,
                                        const char *uncut);
/* Gives the header of the next entry, or NULL after the last. Each step may cost a request, and a
 * storage may show only its newest matches.
 *
 * A header that cannot be read has a `problem`. Once a read has found that a pack is gone, the
 * entries that the remote's index shows to need a missing pack are skipped, with one notice. */
bool ce_candidates_next(struct ce_candidates *candidates, const struct ce_entry_info **info,
                        struct ce_error *err);

/* These are reasons of struct ce_passed_over, which users see in JSON. */
#define CE_DAMAGED "damaged"
#define CE_UNTRUSTED "untrusted"
#define CE_LATER_FORMAT "later-format"

/* When this fails and sets `reason`, the fault is this entry's alone, and another may still do. An
 * absent entry is CE_NOT_FOUND, without a reason. */
bool ce_candidate_open(struct ce_cache *cache, const char *stored_key, struct ce_entry *entry,
                       const char **reason, struct ce_error *err);

#endif
