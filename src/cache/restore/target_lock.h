/* Restores whose targets overlap take turns. */
#ifndef CUDAENV_CACHE_RESTORE_TARGET_LOCK_H
#define CUDAENV_CACHE_RESTORE_TARGET_LOCK_H

#include "check_paths.h"

struct ce_target_lock;

/* Waits until no other restore works in, above or below a root of the target. Release the lock
 * after a failure too. */
bool ce_target_lock_take(struct ce_cache *cache, const struct ce_target *target,
                         struct ce_target_lock **lock, struct ce_error *err);
/* Accepts NULL. */
void ce_target_lock_release(struct ce_target_lock *lock);

#endif
