/* Takes one entry through the steps of a restore: check the paths, diff, stage, write the files,
 * and commit. */
#ifndef CUDAENV_CACHE_RESTORE_APPLY_H
#define CUDAENV_CACHE_RESTORE_APPLY_H

#include "check_paths.h"
#include "cudaenv/cache/restore.h"

/* Writes the target's tree, which is that of `entry`, and fills in the counts of `result`. Damage
 * in the cache is CE_INTEGRITY. Where a file of the user's is in the way, or a starting point was
 * configured with other flags, this sets `reason` and fails. After a failure, the target is as it
 * was. */
bool ce_restore_apply(struct ce_cache *cache, const struct ce_restore_request *request,
                      const struct ce_path_rules *rules, struct ce_entry *entry,
                      const struct ce_target *target, struct ce_restore_result *result,
                      const char **reason, struct ce_error *err);

/* These are reasons of struct ce_passed_over, which users see in JSON. */
#define CE_OTHER_FLAGS "other-flags"
#define CE_IN_THE_WAY "in-the-way"

#endif
