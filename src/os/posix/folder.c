#include "cudaenv/os/folder.h"

#include "cudaenv/core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

/* A name stands for one of this many bytes of its folder. */
#define NAME_SLOTS ((off_t)1 << 30)

/* Renaming "." always fails, but Linux compares the mounts first. A mount's number would take
 * Linux 5.8. The devices differ between the subvolumes of btrfs, which share a mount. */
bool ce_os_same_mount(const char *a, const char *b)
{
    struct ce_arena arena = {0};
    struct ce_stat first, second;
    struct ce_error ignored;
    bool same = ce_os_stat_target(a, &first, &ignored) && ce_os_stat_target(b, &second, &ignored) &&
                first.device == second.device;
    if (same &&
        renameat(AT_FDCWD, ce_format(&arena, "%s/.", a), AT_FDCWD, ce_format(&arena, "%s/.", b)))
        same = errno != EXDEV;
    ce_arena_free(&arena);
    return same;
}

/* This is FNV-1a. */
static off_t slot_of(const char *name)
{
    uint32_t hash = 2166136261u;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619u;
    return hash % NAME_SLOTS;
}

static bool is_claimed_by_another(int fd, off_t start, off_t length)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    return fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/* A folder cannot be opened for writing, so it takes only read locks. Each process therefore makes
 * its claim as a read lock, in one range for exclusive claims and in another for shared ones, and
 * then looks for the claims of others. flock would be simpler, but "flock DIR cudaenv ..." would
 * then wait for itself. */
enum ce_lock_result ce_os_try_lock_name(const struct ce_file *folder, const char *name, bool shared)
{
    int fd = (int)folder->handle;
    off_t length = name ? 1 : NAME_SLOTS;
    off_t exclusive_start = name ? slot_of(name) : 0, shared_start = exclusive_start + NAME_SLOTS;
    struct flock claim = {
        .l_type = F_RDLCK, .l_start = shared ? shared_start : exclusive_start, .l_len = length};
    if (fcntl(fd, F_OFD_SETLK, &claim) != 0)
        return CE_LOCK_UNSUPPORTED;
    bool busy = is_claimed_by_another(fd, exclusive_start, length) ||
                (!shared && is_claimed_by_another(fd, shared_start, length));
    return busy ? CE_LOCK_BUSY : CE_LOCK_HELD;
}
