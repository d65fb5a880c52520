#include "scratch.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define RANDOM_CHARACTERS 6
#define ATTEMPTS 10

/* Machines that share a temporary folder may not see each other's locks, so each has a prefix of
 * its own. */
static const char *name_prefix(struct ce_arena *arena)
{
    const char *host = ce_os_host_name(arena);
    const struct ce_digest digest = ce_sha256_of(host, strlen(host));
    return ce_format(arena, "cudaenv-nvcc-%.12s-", ce_digest_hex(&digest).text);
}

/* Fails unless the path still names the folder, and not a link, once the lock is tried. */
static enum ce_lock_result try_lock(struct ce_scratch *scratch)
{
    struct ce_stat opened, named;
    struct ce_error err;
    if (!ce_os_open(scratch->path, CE_OPEN_READ, &scratch->lock, &err))
        return CE_LOCK_BUSY;
    enum ce_lock_result result = ce_os_try_lock(&scratch->lock, false);
    bool is_there = ce_os_file_stat(&scratch->lock, &opened, &err) &&
                    ce_os_stat(scratch->path, &named, &err) && named.type == CE_FOLDER &&
                    named.inode == opened.inode;
    return is_there ? result : CE_LOCK_BUSY;
}

static void remove_abandoned(struct ce_arena *arena, const char *folder, const char *prefix)
{
    struct ce_strings names = {0};
    struct ce_error err;
    ce_os_list(arena, folder, &names, &err);
    CE_EACH (name, &names) {
        const char *random = ce_after(*name, prefix);
        if (!random || strlen(random) != RANDOM_CHARACTERS)
            continue;
        struct ce_scratch other = {.path = ce_path_join(arena, folder, *name)};
        if (try_lock(&other) != CE_LOCK_HELD)
            other.path = NULL;
        ce_scratch_remove(&other);
    }
}

/* Until a new folder is locked, another compile may take it for an abandoned one. */
bool ce_scratch_make(struct ce_arena *arena, struct ce_scratch *scratch, struct ce_error *err)
{
    const char *folder, *prefix = name_prefix(arena);
    *scratch = (struct ce_scratch){0};
    if (!ce_absolute_path(arena, ce_os_temporary_folder(), &folder, err))
        return false;
    remove_abandoned(arena, folder, prefix);
    for (unsigned i = 0; i < ATTEMPTS; i++) {
        const char *path;
        if (!ce_os_make_unique_folder(arena, ce_path_join(arena, folder, prefix), &path, err))
            return false;
        scratch->path = path;
        if (try_lock(scratch) != CE_LOCK_BUSY)
            return true;
        ce_scratch_remove(scratch);
    }
    return ce_fail(err, CE_FAILED, "cannot keep a folder in %s", folder);
}

void ce_scratch_remove(struct ce_scratch *scratch)
{
    ce_remove_tree_quietly(scratch->path);
    ce_os_close_quietly(&scratch->lock);
    *scratch = (struct ce_scratch){0};
}
