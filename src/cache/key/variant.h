/* A key leaves out much that decides a build's result: the command, the names of the hashed files,
 * the toolkit's components, the inputs and the location. An entry records those, and serves only a
 * run that agrees with it. Another run's result is a variant, which is stored under the key with
 * "~" and a digest of these facts, so that neither displaces the other. */
#ifndef CUDAENV_CACHE_KEY_VARIANT_H
#define CUDAENV_CACHE_KEY_VARIANT_H

#include "cache/tree/location.h"
#include "cudaenv/cache/key.h"

/* These are reasons of struct ce_passed_over, which users see in JSON. */
#define CE_OTHER_COMMAND "other-command"
#define CE_OTHER_TOOLKIT "other-toolkit"
#define CE_OTHER_FILES "other-files"
#define CE_OTHER_INPUTS "other-inputs"
#define CE_OTHER_PATHS "other-paths"
#define CE_MOVED "moved"

/* The key's own entry, a variant, and a variant for one location. */
#define CE_VARIANT_SLOTS 3

/* What is known of this run. A fact that either side lacks is not compared. */
struct ce_run_facts {
    const struct ce_key *key; /* or NULL */
    const struct ce_strings *command;
    const struct ce_tree *inputs; /* or NULL */
    struct ce_location here;
};

/* Its reason is NULL when nothing differs. */
struct ce_mismatch {
    const char *reason;
    const char *cause; /* a phrase such as "it was built by another command" */
};

/* Says why no build should start from this entry. A build tool notices neither a new compiler nor
 * new flags on its command line. */
struct ce_mismatch ce_mismatch_as_start(struct ce_arena *arena, const struct ce_run_facts *run,
                                        const struct ce_entry *entry);
/* Says why this entry of the run's key is not the run's result. */
struct ce_mismatch ce_mismatch_as_result(struct ce_arena *arena, const struct ce_run_facts *run,
                                         const struct ce_entry *entry);

/* Returns the stored key of a slot, of which the first is `stored` itself. A save takes the first
 * slot that is free or that agrees with it, and a restore looks in the same order. */
const char *ce_variant_key(struct ce_arena *arena, const struct ce_run_facts *run,
                           const char *stored, unsigned slot);

#endif
