/* A restore locks its roots exclusively, and shares the locks of the folders above them. Paths are
 * hashed to a fixed set of lock files, which are taken in order so that none can deadlock. */
#include "target_lock.h"

#include "cache/repo/repo.h"
#include "cudaenv/base/lock.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define LOCK_FILES 256

enum hold {
    FREE,
    SHARED,
    EXCLUSIVE
};

struct ce_target_lock {
    struct ce_lock files[LOCK_FILES];
};

bool ce_target_lock_take(struct ce_cache *cache, const struct ce_target *target,
                         struct ce_target_lock **lock, struct ce_error *err)
{
    enum hold holds[LOCK_FILES] = {FREE};
    *lock = CE_NEW(cache->arena, struct ce_target_lock, 1);
    for (size_t i = 0; i < target->tree->count; i++) {
        if (target->tree->items[i].parent != CE_NO_NODE || !target->places[i])
            continue;
        for (const char *path = target->places[i], *child = ""; !ce_equal(path, child);
             path = ce_path_parent(cache->arena, child = path)) {
            enum hold *hold = &holds[ce_sha256_of(path, strlen(path)).bytes[0]];
            *hold = !*child || *hold == EXCLUSIVE ? EXCLUSIVE : SHARED;
        }
    }
    for (size_t i = 0; i < LOCK_FILES; i++) {
        if (holds[i] == FREE)
            continue;
        const char *path = ce_cache_path(cache, ce_format(cache->arena, "locks/target-%02zx", i));
        if (!ce_lock_take(cache->context, path,
                          holds[i] == SHARED ? CE_LOCK_SHARED : CE_LOCK_EXCLUSIVE,
                          "another restore", &(*lock)->files[i], err) &&
            err->kind != CE_DENIED)
            return false;
    }
    return true;
}

void ce_target_lock_release(struct ce_target_lock *lock)
{
    for (size_t i = 0; lock && i < LOCK_FILES; i++)
        ce_lock_release(&lock->files[i]);
}
