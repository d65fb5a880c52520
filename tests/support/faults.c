/* Preloaded into the program to make the file system fail.
 *
 * FAULT_AT=n makes the nth call fail, and creates the file FAULT_MARK. With FAULT set to kill,
 * enospc or eio, the calls that write or change a name are counted, and a full disk stays full.
 * With FAULT=metadata, the counted calls are those that open, close, flush, or set a mode or a
 * time, and the error is EIO.
 *
 * FAULT_LACKS names features to refuse: flock, link and exchange. FAULT_FREE_BYTES is the free
 * space that statvfs reports. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum call {
    NEEDS_SPACE,
    CHANGES_NAME,
    METADATA,
};

static bool is_kind(const char *kind)
{
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, kind) == 0;
}

static bool fails(enum call call)
{
    static atomic_long calls;
    const char *at = getenv("FAULT_AT"), *mark = getenv("FAULT_MARK");
    /* The programs that this one starts inherit the library, and would count calls of their own. */
    const char *only = getenv("FAULT_PROGRAM");
    if (only && strcmp(only, program_invocation_short_name) != 0)
        return false;
    if (!at || !mark || (call == METADATA) != is_kind("metadata"))
        return false;
    long distance = ++calls - strtol(at, NULL, 10);
    if (distance == 0)
        REAL(close)(creat(mark, 0666));
    if (distance == 0 && is_kind("kill"))
        kill(getpid(), SIGKILL);
    bool failing = is_kind("enospc") ? call == NEEDS_SPACE && distance >= 0 : distance == 0;
    if (failing)
        errno = is_kind("enospc") ? ENOSPC : EIO;
    return failing;
}

static bool lacks(const char *feature, int code)
{
    const char *features = getenv("FAULT_LACKS");
    errno = code;
    return features && strstr(features, feature);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return fails(NEEDS_SPACE) ? -1 : REAL(pwrite64)(fd, bytes, size, offset);
}

int mkdir(const char *path, mode_t mode)
{
    return access(path, F_OK) != 0 && fails(NEEDS_SPACE) ? -1 : REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to)
{
    return fails(CHANGES_NAME) ? -1 : REAL(rename)(from, to);
}

int link(const char *from, const char *to)
{
    return lacks("link", EPERM) || fails(NEEDS_SPACE) ? -1 : REAL(link)(from, to);
}

int symlink(const char *target, const char *path)
{
    return fails(NEEDS_SPACE) ? -1 : REAL(symlink)(target, path);
}

int unlink(const char *path)
{
    return fails(CHANGES_NAME) ? -1 : REAL(unlink)(path);
}

int mkdirat(int folder, const char *name, mode_t mode)
{
    bool is_new = faccessat(folder, name, F_OK, AT_SYMLINK_NOFOLLOW) != 0;
    return is_new && fails(NEEDS_SPACE) ? -1 : REAL(mkdirat)(folder, name, mode);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    /* A rename of "." cannot succeed. It is how a restore asks whether two folders share a mount.
     */
    const char *slash = strrchr(from, '/');
    bool is_probe = strcmp(slash ? slash + 1 : from, ".") == 0;
    return !is_probe && fails(CHANGES_NAME) ? -1 : REAL(renameat)(from_folder, from, to_folder, to);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    if (lacks("link", EPERM) || fails(NEEDS_SPACE))
        return -1;
    return REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int symlinkat(const char *target, int folder, const char *name)
{
    return fails(NEEDS_SPACE) ? -1 : REAL(symlinkat)(target, folder, name);
}

int unlinkat(int folder, const char *name, int flags)
{
    return fails(CHANGES_NAME) ? -1 : REAL(unlinkat)(folder, name, flags);
}

static bool takes_mode(int flags)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

int open64(const char *path, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    mode_t mode = takes_mode(flags) ? va_arg(args, mode_t) : 0;
    va_end(args);
    return fails(METADATA) ? -1 : REAL(open64)(path, flags, mode);
}

int openat64(int folder, const char *name, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    mode_t mode = takes_mode(flags) ? va_arg(args, mode_t) : 0;
    va_end(args);
    return fails(METADATA) ? -1 : REAL(openat64)(folder, name, flags, mode);
}

/* Only a file that was open for writing can fail here, and it is closed all the same. */
int close(int fd)
{
    struct stat file;
    bool written = fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
                   (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
    int result = REAL(close)(fd);
    return written && fails(METADATA) ? -1 : result;
}

int chmod(const char *path, mode_t mode)
{
    return fails(METADATA) ? -1 : REAL(chmod)(path, mode);
}

int fchmod(int fd, mode_t mode)
{
    return fails(METADATA) ? -1 : REAL(fchmod)(fd, mode);
}

int fchmodat(int folder, const char *name, mode_t mode, int flags)
{
    return fails(METADATA) ? -1 : REAL(fchmodat)(folder, name, mode, flags);
}

int utimensat(int folder, const char *name, const struct timespec times[2], int flags)
{
    return fails(METADATA) ? -1 : REAL(utimensat)(folder, name, times, flags);
}

int futimens(int fd, const struct timespec times[2])
{
    return fails(METADATA) ? -1 : REAL(futimens)(fd, times);
}

/* No test outlives a power cut, so these two skip the real flush, which can take seconds. */
int fsync(int fd)
{
    (void)fd;
    return fails(METADATA) ? -1 : 0;
}

int syncfs(int fd)
{
    return fsync(fd);
}

int flock(int fd, int operation)
{
    return lacks("flock", ENOLCK) ? -1 : REAL(flock)(fd, operation);
}

long syscall(long number, ...)
{
    long a[6];
    va_list args;
    va_start(args, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(args, long);
    va_end(args);
    if (number == SYS_renameat2 && (lacks("exchange", EINVAL) || fails(CHANGES_NAME)))
        return -1;
    return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

int statvfs64(const char *path, struct statvfs64 *volume)
{
    int result = REAL(statvfs64)(path, volume);
    const char *bytes = getenv("FAULT_FREE_BYTES");
    if (result == 0 && bytes)
        volume->f_bavail = strtoul(bytes, NULL, 10) / volume->f_frsize;
    return result;
}
