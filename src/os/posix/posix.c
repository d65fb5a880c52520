#include "posix.h"

#include <errno.h>
#include <string.h>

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
