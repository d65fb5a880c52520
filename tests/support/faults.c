/* Preloaded into the program to make the file system fail.
 *
 * FAULT_AT=n makes the nth call that writes fail as FAULT says (kill, enospc or eio), and creates
 * FAULT_MARK. A full disk stays full. FAULT_LACKS names features to refuse: flock, link, exchange.
 * FAULT_FREE_BYTES is what statvfs reports. */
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

static bool fails(bool needs_space)
{
    static atomic_long calls;
    const char *at = getenv("FAULT_AT"), *kind = getenv("FAULT"), *mark = getenv("FAULT_MARK");
    if (!at || !kind || !mark)
        return false;
    long distance = ++calls - strtol(at, NULL, 10);
    if (distance == 0)
        close(creat(mark, 0666));
    if (distance == 0 && strcmp(kind, "kill") == 0)
        kill(getpid(), SIGKILL);
    bool full = strcmp(kind, "enospc") == 0;
    errno = full ? ENOSPC : EIO;
    return full ? needs_space && distance >= 0 : distance == 0;
}

static bool lacks(const char *feature, int code)
{
    const char *features = getenv("FAULT_LACKS");
    errno = code;
    return features && strstr(features, feature);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return fails(true) ? -1 : REAL(pwrite64)(fd, bytes, size, offset);
}

int mkdir(const char *path, mode_t mode)
{
    return access(path, F_OK) != 0 && fails(true) ? -1 : REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to)
{
    return fails(false) ? -1 : REAL(rename)(from, to);
}

int link(const char *from, const char *to)
{
    return lacks("link", EPERM) || fails(true) ? -1 : REAL(link)(from, to);
}

int symlink(const char *target, const char *path)
{
    return fails(true) ? -1 : REAL(symlink)(target, path);
}

int unlink(const char *path)
{
    return fails(false) ? -1 : REAL(unlink)(path);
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
    if (number == SYS_renameat2 && (lacks("exchange", EINVAL) || fails(false)))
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
