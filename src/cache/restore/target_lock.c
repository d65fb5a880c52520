/* A restore locks its roots exclusively, and shares the locks of the folders above them. It does so
 * in two ways. Locks on the folders themselves reach every process of this machine, whatever its
 * home and its container. Lock files in the local cache also work on Windows, and between machines
 * that share a home. */
#include "target_lock.h"

#include "cache/repo/repo.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <assert.h>

#define LOCK_FILES 256
/* Each locked path costs up to two open files, and a process may be allowed only 64. */
#define PATH_LIMIT 16

struct claim {
    const char *path;
    bool shared;
};

struct claims {
    CE_VECTOR(struct claim);
};

struct open_folder {
    struct ce_file file;
    uint64_t device;
    uint64_t inode;
};

struct ce_target_lock {
    struct ce_arena *arena;
    struct ce_lock files[LOCK_FILES];
    CE_VECTOR(struct open_folder);
};

/* The roots come first, and then the folders above them from the inside out. */
static struct claims claims_for(struct ce_arena *arena, const struct ce_strings *roots)
{
    struct claims claims = {0};
    struct ce_map seen = {0};
    CE_EACH (root, roots)
        if (!ce_map_add(&seen, *root, *root))
            CE_PUSH(arena, &claims, (struct claim){*root, false});
    for (size_t i = 0; i < claims.count; i++) {
        const char *parent = ce_path_parent(arena, claims.items[i].path);
        if (!ce_map_add(&seen, parent, parent))
            CE_PUSH(arena, &claims, (struct claim){parent, true});
    }
    ce_map_free(&seen);
    return claims;
}

/* Where there are too many paths, the one folder that holds all the roots stands in for them. */
static struct claims choose_claims(struct ce_arena *arena, const struct ce_target *target)
{
    struct ce_strings roots = {0};
    for (size_t i = 0; i < target->tree->count; i++)
        if (target->tree->items[i].parent == CE_NO_NODE && target->places[i])
            CE_PUSH(arena, &roots, target->places[i]);
    struct claims claims = claims_for(arena, &roots);
    if (claims.count <= PATH_LIMIT)
        return claims;
    assert(roots.items);
    const char *common = roots.items[0];
    CE_EACH (root, &roots)
        while (*ce_path_name(common) && !ce_path_inside(*root, common))
            common = ce_path_parent(arena, common);
    claims = claims_for(arena, &(struct ce_strings){.items = &common, .count = 1});
    claims.count = CE_MIN(claims.count, PATH_LIMIT);
    return claims;
}

/* Paths are hashed to a fixed set of files, which are taken in order so that none can deadlock. */
static bool take_lock_files(struct ce_cache *cache, const struct claims *claims,
                            struct ce_target_lock *lock, struct ce_error *err)
{
    bool wanted[LOCK_FILES] = {false}, exclusive[LOCK_FILES] = {false};
    CE_EACH (claim, claims) {
        size_t i = ce_sha256_of(claim->path, strlen(claim->path)).bytes[0];
        wanted[i] = true;
        exclusive[i] |= !claim->shared;
    }
    for (size_t i = 0; i < LOCK_FILES; i++) {
        if (!wanted[i])
            continue;
        const char *path = ce_cache_path(cache, ce_format(cache->arena, "locks/target-%02zx", i));
        unsigned flags = CE_LOCK_OPTIONAL | (exclusive[i] ? CE_LOCK_EXCLUSIVE : CE_LOCK_SHARED);
        if (!ce_lock_take(cache->context, path, flags, "another restore", &lock->files[i], err))
            return false;
    }
    return true;
}

/* Returns NULL for a folder that is absent or closed to us. Each folder is opened once, since locks
 * through two open files would stand in each other's way. */
static const struct ce_file *open_once(struct ce_target_lock *lock, const char *path)
{
    struct ce_error ignored;
    struct ce_stat stat;
    if (!ce_os_stat(path, &stat, &ignored) || stat.type != CE_FOLDER)
        return NULL;
    CE_EACH (open, lock)
        if (open->device == stat.device && open->inode == stat.inode)
            return &open->file;
    struct open_folder folder = {.device = stat.device, .inode = stat.inode};
    if (!ce_os_open(path, CE_OPEN_READ, &folder.file, &ignored))
        return NULL;
    CE_PUSH(lock->arena, lock, folder);
    return &lock->items[lock->count - 1].file;
}

static bool is_busy(struct ce_target_lock *lock, const char *path, const char *name, bool shared)
{
    const struct ce_file *folder = open_once(lock, path);
    return folder && ce_os_try_lock_name(folder, name, shared) == CE_LOCK_BUSY;
}

static void close_folders(struct ce_target_lock *lock)
{
    while (lock->count)
        ce_os_close_quietly(&lock->items[--lock->count].file);
}

/* A folder that is absent cannot hold the locks of what is below it, so its name is not shared. A
 * root is also locked from the inside, since another container may have it as a mount. */
static bool try_folders(struct ce_target_lock *lock, const struct claims *claims)
{
    CE_EACH (claim, claims) {
        const char *name = ce_path_name(claim->path);
        bool shared = claim->shared && ce_type_of(claim->path) == CE_FOLDER;
        if ((*name && is_busy(lock, ce_path_parent(lock->arena, claim->path), name, shared)) ||
            (!claim->shared && is_busy(lock, claim->path, NULL, false))) {
            close_folders(lock);
            return false;
        }
    }
    return true;
}

bool ce_target_lock_take(struct ce_cache *cache, const struct ce_target *target,
                         struct ce_target_lock **lock, struct ce_error *err)
{
    struct claims claims = choose_claims(cache->arena, target);
    *lock = CE_NEW(cache->arena, struct ce_target_lock, 1);
    (*lock)->arena = cache->arena;
    if (!take_lock_files(cache, &claims, *lock, err))
        return false;
    for (unsigned tries = 0; !try_folders(*lock, &claims); tries++) {
        if (tries == 0)
            ce_log(cache->context, CE_STATUS, "Waiting for another restore");
        if (!ce_os_check_interrupt(err))
            return false;
        /* The clock's last digits vary the pause, so that two restores do not keep colliding. */
        ce_os_sleep(CE_SECOND / 100 + ce_os_ticks() % 997 * (CE_SECOND / 50000));
    }
    return true;
}

void ce_target_lock_release(struct ce_target_lock *lock)
{
    if (!lock)
        return;
    close_folders(lock);
    for (size_t i = 0; i < LOCK_FILES; i++)
        ce_lock_release(&lock->files[i]);
}
