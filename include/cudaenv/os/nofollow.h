/* Changes to files that cannot be redirected through a symbolic link.
 *
 * Whoever can write to a folder can swap a subfolder for a link between our look at a path and our
 * change to it. Each call here opens the path's folder, refusing any link on the way, and then
 * works on the last name within that open folder. So paths must be absolute, with their links
 * resolved. In all else, a call is like the one of the same name in os.h.
 *
 * Windows has no documented calls that work within an open folder, so there these go by path. */
#ifndef CUDAENV_OS_NOFOLLOW_H
#define CUDAENV_OS_NOFOLLOW_H

#include "cudaenv/os/os.h"

bool ce_os_nofollow_open(const char *path, enum ce_open_mode mode, struct ce_file *file,
                         struct ce_error *err);
/* The umask applies to `mode`. */
bool ce_os_nofollow_make_folder(const char *path, uint32_t mode, struct ce_error *err);
bool ce_os_nofollow_remove_folder(const char *path, struct ce_error *err);
bool ce_os_nofollow_rename(const char *from, const char *to, struct ce_error *err);
bool ce_os_nofollow_hard_link(const char *from, const char *to, struct ce_error *err);
bool ce_os_nofollow_symlink(const char *target, const char *path, bool to_folder,
                            struct ce_error *err);
/* It fails when the last name is a link. */
bool ce_os_nofollow_set_mode(const char *path, uint32_t mode, struct ce_error *err);
bool ce_os_nofollow_set_time(const char *path, int64_t modified, struct ce_error *err);

#endif
