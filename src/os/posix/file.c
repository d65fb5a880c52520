/* Open files, and the translation of what the system says about them. */
#include "cudaenv/core/text.h"
#include "posix.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static enum ce_error_kind kind_of(int code)
{
    switch (code) {
    case ENOENT:
        return CE_NOT_FOUND;
    case EEXIST:
    case ENOTEMPTY:
        return CE_EXISTS;
    case EACCES:
    case EPERM:
    case EROFS:
        return CE_DENIED;
    case ENOSPC:
    case EDQUOT:
        return CE_NO_SPACE;
    case EXDEV:
    case EBUSY:
    case EMLINK:
    case ENOSYS:
    case EOPNOTSUPP:
        return CE_UNSUPPORTED;
    default:
        return CE_FAILED;
    }
}

void ce_posix_error(struct ce_error *err, const char *action, const char *path)
{
    int code = errno;
    ce_error_set(err, kind_of(code), "cannot %s %.1500s: %s", action, path, strerror(code));
    if (err->kind == CE_NO_SPACE)
        ce_error_set_hint(err, CE_DISK_FULL_HINT);
}

bool ce_posix_link_failed(void)
{
    if (kind_of(errno) == CE_FAILED && errno != ELOOP)
        errno = EOPNOTSUPP;
    return false;
}

static int64_t nanoseconds_of(struct timespec time)
{
    int64_t seconds = CE_MAX(CE_MIN(time.tv_sec, INT64_MAX / CE_SECOND - 1), INT64_MIN / CE_SECOND);
    return seconds * CE_SECOND + time.tv_nsec;
}

struct timespec ce_posix_time(int64_t nanoseconds)
{
    int64_t rest = nanoseconds % CE_SECOND;
    return (struct timespec){.tv_sec = nanoseconds / CE_SECOND - (rest < 0),
                             .tv_nsec = rest < 0 ? rest + CE_SECOND : rest};
}

struct ce_stat ce_posix_stat(const struct stat *native)
{
    mode_t mode = native->st_mode;
    return (struct ce_stat){
        .type = S_ISREG(mode)   ? CE_REGULAR
                : S_ISDIR(mode) ? CE_FOLDER
                : S_ISLNK(mode) ? CE_SYMLINK
                                : CE_SPECIAL,
        .mode = mode & 07777,
        .size = (uint64_t)native->st_size,
        .allocated = (uint64_t)native->st_blocks * 512,
        .modified = nanoseconds_of(native->st_mtim),
        .changed = nanoseconds_of(native->st_ctim),
        .device = native->st_dev,
        .inode = native->st_ino,
        .links = native->st_nlink,
    };
}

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
    /* This is FICLONE, which the kernel headers of the standalone builds do not have. */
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

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* since Linux 5.14 */
#endif

static bool map(const struct ce_file *file, size_t size, int protection, struct ce_mapping *mapping,
                struct ce_error *err)
{
    void *bytes = mmap(NULL, size, protection, MAP_SHARED, (int)file->handle, 0);
    if (bytes == MAP_FAILED) {
        ce_posix_error(err, "map", file->path);
        err->kind = CE_UNSUPPORTED;
        return false;
    }
    *mapping = (struct ce_mapping){bytes, size};
    return true;
}

bool ce_os_map_input(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                     struct ce_error *err)
{
    return map(file, size, PROT_READ, mapping, err);
}

/* This calls fallocate and not posix_fallocate, which would write every block where the file system
 * cannot reserve space. */
bool ce_os_map_output(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                      struct ce_error *err)
{
    if (fallocate((int)file->handle, 0, 0, (off_t)size) != 0) {
        bool full = errno == ENOSPC || errno == EDQUOT;
        ce_posix_error(err, "write", file->path);
        err->kind = full ? err->kind : CE_UNSUPPORTED;
        return false;
    }
    if (!map(file, size, PROT_READ | PROT_WRITE, mapping, err))
        return false;
    /* One call is much cheaper than a fault for each page. An older kernel just refuses it. */
    madvise(mapping->bytes, size, MADV_POPULATE_WRITE);
    return true;
}

void ce_os_unmap(struct ce_mapping *mapping)
{
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->size);
    *mapping = (struct ce_mapping){0};
}
