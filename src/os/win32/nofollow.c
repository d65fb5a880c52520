/* These go by path; see the header. */
#include "cudaenv/os/nofollow.h"

bool ce_os_nofollow_open(const char *path, enum ce_open_mode mode, struct ce_file *file,
                         struct ce_error *err)
{
    return ce_os_open(path, mode, file, err);
}

bool ce_os_nofollow_make_folder(const char *path, uint32_t mode, struct ce_error *err)
{
    (void)mode;
    return ce_os_make_folder(path, err);
}

bool ce_os_nofollow_remove_folder(const char *path, struct ce_error *err)
{
    return ce_os_remove_folder(path, err);
}

bool ce_os_nofollow_rename(const char *from, const char *to, struct ce_error *err)
{
    return ce_os_rename(from, to, err);
}

bool ce_os_nofollow_hard_link(const char *from, const char *to, struct ce_error *err)
{
    return ce_os_hard_link(from, to, err);
}

bool ce_os_nofollow_symlink(const char *target, const char *path, bool to_folder,
                            struct ce_error *err)
{
    return ce_os_symlink(target, path, to_folder, err);
}

bool ce_os_nofollow_set_mode(const char *path, uint32_t mode, struct ce_error *err)
{
    return ce_os_set_mode(path, mode, err);
}

bool ce_os_nofollow_set_time(const char *path, int64_t modified, struct ce_error *err)
{
    return ce_os_set_time(path, modified, err);
}
