#include "cudaenv/os/nofollow.h"
#include "cudaenv/core/text.h"
#include "posix.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These are from linux/openat2.h, which older systems lack. */
#define OPENAT2 437
#define NO_SYMLINKS 0x04

/* A path as an open folder and a name in it. The descriptor is -1 after a failure. */
struct parent {
    int fd;
    const char *name;
};

static void close_keeping_errno(int fd)
{
    int code = errno;
    if (fd >= 0)
        close(fd);
    errno = code;
}

static int open_name_by_name(char *folder)
{
    int fd = open("/", O_PATH | O_CLOEXEC);
    char *rest;
    for (const char *name = strtok_r(folder, "/", &rest); name && fd >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        int next = openat(fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        close_keeping_errno(fd);
        fd = next;
    }
    return fd;
}

/* Linux has done this in one call since 5.6. The filters of older container runtimes answer that
 * call with EPERM. */
static int open_folder(char *folder)
{
    static atomic_bool lacks_openat2;
    const uint64_t how[] = {O_PATH | O_DIRECTORY | O_CLOEXEC, 0, NO_SYMLINKS};
    if (!lacks_openat2) {
        int fd = (int)syscall(OPENAT2, AT_FDCWD, folder, how, sizeof how);
        if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
            return fd;
        lacks_openat2 = true;
    }
    return open_name_by_name(folder);
}

static struct parent open_parent(const char *path)
{
    assert(path[0] == '/');
    const char *name = strrchr(path, '/') + 1;
    size_t size = (size_t)(name - path);
    char *folder = memcpy(ce_resize(NULL, size + 1, 1), path, size);
    folder[size] = '\0';
    struct parent parent = {open_folder(folder), *name ? name : "."};
    int code = errno;
    free(folder);
    errno = code;
    return parent;
}

/* Closes the folder, and makes an error of errno unless the call has succeeded. */
static bool conclude(struct parent parent, bool succeeded, const char *action, const char *path,
                     struct ce_error *err)
{
    close_keeping_errno(parent.fd);
    if (!succeeded && errno == ELOOP)
        return ce_fail(err, CE_FAILED, "cannot %s %.1500s: a link has appeared on the way to it",
                       action, path);
    return succeeded || ce_posix_fail(err, action, path);
}

bool ce_os_nofollow_open(const char *path, enum ce_open_mode mode, struct ce_file *file,
                         struct ce_error *err)
{
    int flags = mode == CE_OPEN_READ  ? O_RDONLY | O_NONBLOCK
                : mode == CE_OPEN_NEW ? O_RDWR | O_CREAT | O_EXCL
                                      : O_RDWR | O_CREAT;
    struct parent in = open_parent(path);
    int fd = in.fd < 0 ? -1 : openat(in.fd, in.name, flags | O_NOFOLLOW | O_CLOEXEC, 0666);
    *file = (struct ce_file){fd, fd < 0 ? NULL : path};
    return conclude(in, fd >= 0, mode == CE_OPEN_READ ? "read" : "write", path, err);
}

bool ce_os_nofollow_make_folder(const char *path, uint32_t mode, struct ce_error *err)
{
    struct parent in = open_parent(path);
    return conclude(in, in.fd >= 0 && mkdirat(in.fd, in.name, mode) == 0, "create", path, err);
}

bool ce_os_nofollow_remove_folder(const char *path, struct ce_error *err)
{
    struct parent in = open_parent(path);
    return conclude(in, in.fd >= 0 && unlinkat(in.fd, in.name, AT_REMOVEDIR) == 0, "remove", path,
                    err);
}

bool ce_os_nofollow_rename(const char *from, const char *to, struct ce_error *err)
{
    struct parent source = open_parent(from);
    struct parent target = source.fd < 0 ? source : open_parent(to);
    bool ok = target.fd >= 0 && renameat(source.fd, source.name, target.fd, target.name) == 0;
    close_keeping_errno(source.fd);
    return conclude(target, ok, "move a file to", to, err);
}

bool ce_os_nofollow_hard_link(const char *from, const char *to, struct ce_error *err)
{
    struct parent source = open_parent(from);
    struct parent target = source.fd < 0 ? source : open_parent(to);
    bool ok = target.fd >= 0 && (linkat(source.fd, source.name, target.fd, target.name, 0) == 0 ||
                                 ce_posix_link_failed());
    close_keeping_errno(source.fd);
    return conclude(target, ok, "link", to, err);
}

bool ce_os_nofollow_symlink(const char *target, const char *path, bool to_folder,
                            struct ce_error *err)
{
    (void)to_folder;
    struct parent in = open_parent(path);
    return conclude(in, in.fd >= 0 && symlinkat(target, in.fd, in.name) == 0, "link", path, err);
}

/* fchmodat follows a final link unless glibc is recent and /proc is mounted, so the file is opened.
 * Root can open any file. Another user who cannot is not being led through a link, since that would
 * be ELOOP, and can change only their own files. */
static bool change_mode(struct parent in, uint32_t mode)
{
    int fd = openat(in.fd, in.name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES && fchmodat(in.fd, in.name, mode, 0) == 0;
    bool ok = fchmod(fd, mode) == 0;
    close_keeping_errno(fd);
    return ok;
}

bool ce_os_nofollow_set_mode(const char *path, uint32_t mode, struct ce_error *err)
{
    struct parent in = open_parent(path);
    return conclude(in, in.fd >= 0 && change_mode(in, mode), "set the mode of", path, err);
}

bool ce_os_nofollow_set_time(const char *path, int64_t modified, struct ce_error *err)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, ce_posix_time(modified)};
    struct parent in = open_parent(path);
    return conclude(in, in.fd >= 0 && utimensat(in.fd, in.name, times, AT_SYMLINK_NOFOLLOW) == 0,
                    "set the time of", path, err);
}
