/* Renames and hard links, and what to do where the file system refuses them.
 *
 * A rename is refused between two mounts, even of one disk, and for a folder in a lower layer of
 * overlayfs, which is where a container image keeps its files. A hard link is refused there too,
 * and on FAT, on many FUSE and SMB mounts, and for another user's file. Code that changes files
 * calls these functions, and not ce_os_rename or ce_os_hard_link, so that it works in all of those
 * places. Refused locks are the business of lock.h. */
#ifndef CUDAENV_BASE_MOVE_H
#define CUDAENV_BASE_MOVE_H

#include "cudaenv/os/os.h"

/* Makes a hard link, or else a copy with the same mode and time. `to` must be a new name. */
bool ce_link_or_copy(const char *from, const char *to, struct ce_error *err);

/* Copies a file, a symbolic link or a tree, with modes and times, to a new name. Files that are
 * hard links of each other become separate. A failure leaves nothing at `to`. */
bool ce_copy_tree(const char *from, const char *to, struct ce_error *err);

/* Moves a file, a link or a tree, replacing a file at `to`. Where a rename is refused, this copies
 * to a temporary name beside `to`, renames that, and then removes `from`. So `to` appears whole or
 * not at all either way, but a kill or an error during the removal can leave part of `from`. */
bool ce_move(const char *from, const char *to, struct ce_error *err);

/* Moves a file to a name that must be free, and fails with CE_EXISTS if it is not. Of several
 * processes that try at once exactly one wins, except without hard links, where the last may. */
bool ce_move_if_absent(const char *from, const char *to, struct ce_error *err);

/* Takes a file or a tree out of use in one step, by renaming it to `trash`, which the caller
 * removes later. Where that is refused, this deletes it in place, starting with `marker`: the path
 * in the tree, or NULL, without which readers take the tree to be absent. An absent `path` is no
 * error. */
bool ce_retire(const char *path, const char *marker, const char *trash, struct ce_error *err);

#endif
