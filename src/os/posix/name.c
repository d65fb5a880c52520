/* Folders, links and whatever else goes by a path. */
#include "cudaenv/core/text.h"
#include "posix.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* On POSIX a path may hold any bytes and has one form, so the first functions convert nothing. */

const struct ce_os_traits ce_os_traits = {.kept_modes = 07777, .time_grain = 1};

size_t ce_os_root_size(const char *path)
{
    return path[0] == '/';
}

const char *ce_os_plain_path(struct ce_arena *arena, const char *typed)
{
    (void)arena;
    return typed;
}

const char *ce_os_native_path(struct ce_arena *arena, const char *path)
{
    (void)arena;
    return path;
}

const char *ce_os_fold_name(struct ce_arena *arena, const char *name)
{
    (void)arena;
    return name;
}

const char *ce_os_name_problem(const char *name)
{
    (void)name;
    return NULL;
}

bool ce_os_fits_ansi_code_page(struct ce_arena *arena, const char *text)
{
    (void)arena, (void)text;
    return true;
}

static bool inspect(const char *path, int flags, struct ce_stat *stat, struct ce_error *err)
{
    struct stat native;
    *stat = (struct ce_stat){.type = CE_ABSENT};
    if (fstatat(AT_FDCWD, path, &native, flags) != 0)
        return errno == ENOENT || errno == ENOTDIR || ce_posix_fail(err, "inspect", path);
    *stat = ce_posix_stat(&native);
    return true;
}

bool ce_os_stat(const char *path, struct ce_stat *stat, struct ce_error *err)
{
    return inspect(path, AT_SYMLINK_NOFOLLOW, stat, err);
}

bool ce_os_stat_target(const char *path, struct ce_stat *stat, struct ce_error *err)
{
    return inspect(path, 0, stat, err);
}

bool ce_os_list(struct ce_arena *arena, const char *path, struct ce_strings *names,
                struct ce_error *err)
{
    DIR *folder = opendir(path);
    if (!folder)
        return ce_posix_fail(err, "list", path);
    const struct dirent *found;
    while (errno = 0, (found = readdir(folder)))
        if (!ce_equal(found->d_name, ".") && !ce_equal(found->d_name, ".."))
            CE_PUSH(arena, names, ce_copy(arena, found->d_name));
    bool ok = errno == 0 || ce_posix_fail(err, "list", path);
    closedir(folder);
    return ok;
}

bool ce_os_make_folder(const char *path, struct ce_error *err)
{
    return mkdir(path, 0777) == 0 || ce_posix_fail(err, "create", path);
}

bool ce_os_make_unique_folder(struct ce_arena *arena, const char *prefix, const char **path,
                              struct ce_error *err)
{
    char *pattern = ce_format(arena, "%sXXXXXX", prefix);
    *path = pattern;
    return mkdtemp(pattern) || ce_posix_fail(err, "create", pattern);
}

bool ce_os_remove_folder(const char *path, struct ce_error *err)
{
    return rmdir(path) == 0 || ce_posix_fail(err, "remove", path);
}

bool ce_os_remove_file(const char *path, struct ce_error *err)
{
    return unlink(path) == 0 || ce_posix_fail(err, "remove", path);
}

bool ce_os_rename(const char *from, const char *to, struct ce_error *err)
{
    return rename(from, to) == 0 || ce_posix_fail(err, "move into place", to);
}

bool ce_os_exchange(const char *a, const char *b, struct ce_error *err)
{
    /* glibc has had a wrapper only since 2.28. */
    const unsigned exchange = 1u << 1;
    if (syscall(SYS_renameat2, AT_FDCWD, a, AT_FDCWD, b, exchange) == 0)
        return true;
    if (errno == EINVAL)
        errno = EOPNOTSUPP;
    return ce_posix_fail(err, "replace", b);
}

bool ce_os_hard_link(const char *from, const char *to, struct ce_error *err)
{
    return link(from, to) == 0 || ce_posix_link_failed() || ce_posix_fail(err, "link", to);
}

bool ce_os_symlink(const char *target, const char *path, bool to_folder, struct ce_error *err)
{
    (void)to_folder;
    return symlink(target, path) == 0 || ce_posix_fail(err, "link", path);
}

bool ce_os_read_link(struct ce_arena *arena, const char *path, const char **target,
                     struct ce_error *err)
{
    char text[4096]; /* Linux stores no longer target than this. */
    ssize_t size = readlink(path, text, sizeof text);
    if (size < 0)
        return ce_posix_fail(err, "read the link", path);
    *target = ce_copy_bytes(arena, text, (size_t)size);
    return true;
}

bool ce_os_set_mode(const char *path, uint32_t mode, struct ce_error *err)
{
    return chmod(path, mode) == 0 || ce_posix_fail(err, "set the mode of", path);
}

bool ce_os_set_time(const char *path, int64_t modified, struct ce_error *err)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, ce_posix_time(modified)};
    return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW) == 0 ||
           ce_posix_fail(err, "set the time of", path);
}

bool ce_os_real_path(struct ce_arena *arena, const char *path, const char **real,
                     struct ce_error *err)
{
    char *resolved = realpath(path, NULL);
    if (!resolved)
        return ce_posix_fail(err, "resolve", path);
    *real = ce_copy(arena, resolved);
    free(resolved);
    return true;
}

const char *ce_os_executable(struct ce_arena *arena, const char *path)
{
    (void)arena;
    struct stat native;
    return stat(path, &native) == 0 && S_ISREG(native.st_mode) && access(path, X_OK) == 0 ? path
                                                                                          : NULL;
}

bool ce_os_can_write(const char *folder)
{
    return access(folder, W_OK | X_OK) == 0;
}

bool ce_os_free_space(const char *path, uint64_t *bytes, struct ce_error *err)
{
    struct statvfs volume;
    if (statvfs(path, &volume) != 0)
        return ce_posix_fail(err, "measure the free space of", path);
    /* Some FUSE file systems report no size at all. */
    *bytes = volume.f_blocks ? (uint64_t)volume.f_bavail * volume.f_frsize : UINT64_MAX;
    return true;
}

bool ce_os_flush_volume(const char *path, struct ce_error *err)
{
    struct ce_file file;
    bool ok = ce_os_open(path, CE_OPEN_READ, &file, err) &&
              (syncfs((int)file.handle) == 0 || ce_posix_fail(err, "flush", path));
    ce_os_close_quietly(&file);
    return ok;
}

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
