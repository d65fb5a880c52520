/* Open files. */
#include "posix.h"

#include "cudaenv/core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int descriptor(const struct ce_file *file)
{
    return (int)file->handle;
}

static bool open_with(const char *path, int flags, mode_t permissions, struct ce_file *file,
                      struct ce_error *err)
{
    int fd = open(path, flags | O_CLOEXEC, permissions);
    *file = (struct ce_file){fd, fd < 0 ? NULL : path};
    return fd >= 0 || ce_posix_fail(err, flags & O_CREAT ? "write" : "read", path);
}

bool ce_os_open(const char *path, enum ce_open_mode mode, struct ce_file *file,
                struct ce_error *err)
{
    /* Without O_NONBLOCK, a pipe in a file's place would hang the open. */
    static const int flags[] = {
        [CE_OPEN_READ] = O_RDONLY | O_NONBLOCK,
        [CE_OPEN_NEW] = O_RDWR | O_CREAT | O_EXCL,
        [CE_OPEN_NEW_PRIVATE] = O_RDWR | O_CREAT | O_EXCL,
        [CE_OPEN_UPDATE] = O_RDWR | O_CREAT,
    };
    return open_with(path, flags[mode], mode == CE_OPEN_NEW_PRIVATE ? 0600 : 0666, file, err);
}

/* Only through /proc can a user without privileges name the file later. A preloaded library that
 * wraps open may drop the mode, as it is given without O_CREAT. */
bool ce_os_open_unnamed(const char *path, struct ce_file *file)
{
    struct ce_arena arena = {0};
    const char *slash = strrchr(path, '/');
    const char *folder = slash ? ce_copy_bytes(&arena, path, (size_t)(slash - path) + 1) : ".";
    int fd =
        access("/proc/self/fd", X_OK) ? -1 : open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    *file = (struct ce_file){fd, fd < 0 ? NULL : path};
    ce_arena_free(&arena);
    struct stat native;
    if (fd >= 0 && (fstat(fd, &native) != 0 || !(native.st_mode & S_IRUSR)))
        ce_os_close_quietly(file);
    return file->path;
}

bool ce_os_name_file(const struct ce_file *file, const char *path, struct ce_error *err)
{
    char opened[32];
    snprintf(opened, sizeof opened, "/proc/self/fd/%d", descriptor(file));
    return linkat(AT_FDCWD, opened, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ||
           ce_posix_fail(err, "write", path);
}

bool ce_os_read(const struct ce_file *file, uint64_t offset, void *bytes, size_t size, size_t *got,
                struct ce_error *err)
{
    for (*got = 0; *got < size;) {
        ssize_t count =
            pread(descriptor(file), (char *)bytes + *got, size - *got, (off_t)(offset + *got));
        if (count < 0)
            return ce_posix_fail(err, "read", file->path);
        if (count == 0)
            break;
        *got += (size_t)count;
    }
    return true;
}

bool ce_os_write(const struct ce_file *file, uint64_t offset, const void *bytes, size_t size,
                 struct ce_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(descriptor(file), (const char *)bytes + done, size - done,
                               (off_t)(offset + done));
        if (count < 0)
            return ce_posix_fail(err, "write", file->path);
        done += (size_t)count;
    }
    return true;
}

bool ce_os_find_data(const struct ce_file *file, uint64_t offset, uint64_t size, uint64_t *start,
                     uint64_t *end, struct ce_error *err)
{
    off_t data = lseek(descriptor(file), (off_t)offset, SEEK_DATA);
    off_t hole = data < 0 ? -1 : lseek(descriptor(file), data, SEEK_HOLE);
    *start = hole < 0 ? size : CE_MIN((uint64_t)data, size);
    *end = hole < 0 ? size : CE_MIN((uint64_t)hole, size);
    return hole >= 0 || errno == ENXIO || ce_posix_fail(err, "read", file->path);
}

bool ce_os_clone(const struct ce_file *from, const struct ce_file *to)
{
    /* This is FICLONE, which the kernel headers that the bundles are built with do not have. */
    return ioctl(descriptor(to), _IOW(0x94, 9, int), descriptor(from)) == 0;
}

uint64_t ce_os_copy_in_kernel(const struct ce_file *from, const struct ce_file *to, uint64_t size)
{
    /* glibc has had a wrapper only since 2.27, and old kernel headers lack the number too. */
#ifdef SYS_copy_file_range
    const long call = SYS_copy_file_range;
#elif defined(__x86_64__)
    const long call = 326;
#elif defined(__aarch64__)
    const long call = 285;
#else
    const long call = 379;
#endif
    int64_t read_at = 0, write_at = 0;
    while ((uint64_t)write_at < size &&
           syscall(call, descriptor(from), &read_at, descriptor(to), &write_at,
                   (size_t)(size - (uint64_t)write_at), 0) > 0)
        continue;
    return (uint64_t)write_at;
}

bool ce_os_resize(const struct ce_file *file, uint64_t size, struct ce_error *err)
{
    return ftruncate(descriptor(file), (off_t)size) == 0 ||
           ce_posix_fail(err, "resize", file->path);
}

bool ce_os_file_stat(const struct ce_file *file, struct ce_stat *stat, struct ce_error *err)
{
    struct stat native;
    if (fstat(descriptor(file), &native) != 0)
        return ce_posix_fail(err, "inspect", file->path);
    *stat = ce_posix_stat(&native);
    return true;
}

bool ce_os_file_set_mode_and_time(const struct ce_file *file, uint32_t mode, int64_t modified,
                                  struct ce_error *err)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, ce_posix_time(modified)};
    return (fchmod(descriptor(file), mode) == 0 && futimens(descriptor(file), times) == 0) ||
           ce_posix_fail(err, "set the mode and time of", file->path);
}

bool ce_os_file_flush(const struct ce_file *file, struct ce_error *err)
{
    return fsync(descriptor(file)) == 0 || ce_posix_fail(err, "flush", file->path);
}

bool ce_os_close(struct ce_file *file, struct ce_error *err)
{
    bool ok = close(descriptor(file)) == 0 || ce_posix_fail(err, "write", file->path);
    file->path = NULL;
    return ok;
}

void ce_os_close_quietly(struct ce_file *file)
{
    if (file->path)
        close(descriptor(file));
    file->path = NULL;
}

bool ce_os_output(const char *path, bool append, const void *bytes, size_t size,
                  struct ce_error *err)
{
    struct ce_file file;
    if (!open_with(path, O_WRONLY | O_CREAT | (append ? O_APPEND : O_TRUNC), 0666, &file, err))
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor(&file), (const char *)bytes + done, size - done);
        if (count < 0) {
            ce_posix_error(err, "write", path);
            ce_os_close_quietly(&file);
            return false;
        }
        done += (size_t)count;
    }
    return ce_os_close(&file, err);
}

enum ce_lock_result ce_os_try_lock(const struct ce_file *file, bool shared)
{
    if (flock(descriptor(file), (shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0)
        return CE_LOCK_HELD;
    return errno == EWOULDBLOCK || errno == EINTR ? CE_LOCK_BUSY : CE_LOCK_UNSUPPORTED;
}
