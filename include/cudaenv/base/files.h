/* Reading, writing, moving, removing and locking whole files and trees, on top of the OS layer. */
#ifndef CUDAENV_BASE_FILES_H
#define CUDAENV_BASE_FILES_H

#include "cudaenv/base/context.h"
#include "cudaenv/base/path.h"

/* A file's times move in ticks, so a second edit within one tick can leave them as they are.
 * Linux's tick is at most 10 ms and Windows' 16. */
#define CE_FILE_TICK (CE_SECOND / 50)

/* Takes a file's change time, and returns the time from which every further edit changes that. A
 * time in whole seconds comes from a file system whose tick may be two. */
static inline int64_t ce_stable_at(int64_t changed)
{
    return CE_MIN(changed, INT64_MAX - 3 * CE_SECOND) +
           (changed % CE_SECOND ? CE_FILE_TICK : 2 * CE_SECOND);
}

/* Appends the file's bytes. Fails when it is larger than `limit`. */
bool ce_read_file(const char *path, uint64_t limit, struct ce_buf *bytes, struct ce_error *err);
/* Appends up to `size` bytes; fewer mean that the file ends. */
bool ce_read_range(const char *path, uint64_t offset, uint64_t size, struct ce_buf *bytes,
                   struct ce_error *err);
bool ce_read_text(struct ce_arena *arena, const char *path, uint64_t limit, const char **text,
                  struct ce_error *err);
/* Writes a file whose name must be new. A failure may leave part of the file, so this is for
 * staging folders only. */
bool ce_write_new_file(const char *path, const void *bytes, size_t size, struct ce_error *err);
/* Writes a secret to a name that must be new. Nobody else can read the file at any time, and a
 * failure leaves none. */
bool ce_write_private_file(const char *path, const void *bytes, size_t size, struct ce_error *err);
/* Creates or replaces the file in one step, so readers see the old bytes or the new, and a
 * writable file keeps its mode. The exception
 * is a file that is itself a mount point, as in a container, which is overwritten in place. */
bool ce_replace_file(const char *path, const void *bytes, size_t size, struct ce_error *err);
/* Copies a file, with its mode and time, to a name that must be new. */
bool ce_copy_file(const char *from, const char *to, struct ce_error *err);

/* Creates the folder and those above it, as "mkdir -p" does. */
bool ce_make_folders(const char *path, struct ce_error *err);
bool ce_make_parents(const char *path, struct ce_error *err);
/* Removes a file or a tree, read-only folders included, without following links. An absent path is
 * no error. */
bool ce_remove_tree(const char *path, struct ce_error *err);
/* Removes what it can and reports nothing, for leftovers that a later run would clear anyway.
 * `path` may be NULL. */
void ce_remove_tree_quietly(const char *path);

/* Is false where the variable CI says that this is a CI job, which would rather save the time. */
bool ce_wants_flush(void);
/* Flushes the volume, so that a power cut cannot leave a published name with unwritten content.
 * Call it once, after staging and before the rename. It does nothing unless ce_wants_flush, so what
 * is published this way must be checked by its readers. */
bool ce_flush_before_publishing(const char *path, struct ce_error *err);

/* Renames and hard links, and what to do where the file system refuses them.
 *
 * A rename is refused between two mounts, even of one disk, and for a folder in a lower layer of
 * overlayfs, which is where a container image keeps its files. A hard link is refused there too,
 * and on FAT, on many FUSE and SMB mounts, and for another user's file. Code that changes files
 * calls these functions, and not ce_os_rename or ce_os_hard_link, so that it works in all of those
 * places. */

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

/* A file that is written among the user's files, and appears under its name only when it is whole.
 * Where the file system allows, it has no name until then, so a kill leaves nothing behind. */

struct ce_draft {
    struct ce_file file;
    const char *path;
    const char *temporary_path;
    bool is_named; /* The file is at its temporary path. */
};

bool ce_draft_open(struct ce_arena *arena, const char *path, struct ce_draft *draft,
                   struct ce_error *err);
/* Closes the file, and replaces what is at its path in one step. It does not wait for the disk. */
bool ce_draft_publish(struct ce_draft *draft, struct ce_error *err);
/* Removes a draft that was not published. It takes any draft, a zeroed one too. */
void ce_draft_close(struct ce_draft *draft);

/* Locks between processes. A lock ends with the process that holds it, so none is ever stale.
 *
 * This is the one place that knows what to do when a lock is refused. Where the file system has no
 * locks, as NFS without its lock service, the work goes on unguarded after one notice. */

struct ce_lock {
    struct ce_file file;
    bool held;      /* It is false where the work goes on unguarded. */
    bool temporary; /* The file is removed on release. */
};

enum ce_lock_flags {
    CE_LOCK_EXCLUSIVE = 0,
    CE_LOCK_SHARED = 1 << 0,
    /* Where the file cannot be created, as on a read-only or full disk, an existing one is opened
     * for reading, and without one the call succeeds with a lock that is not held. */
    CE_LOCK_OPTIONAL = 1 << 1,
    /* The call waits for a few seconds at most, and then fails with CE_EXISTS. */
    CE_LOCK_BRIEF_WAIT = 1 << 2,
    /* The file is removed on release, so that one lock for each key leaves no litter. It cannot be
     * combined with CE_LOCK_SHARED. */
    CE_LOCK_TEMPORARY = 1 << 3,
    /* The call does not wait or say anything: it fails with CE_EXISTS if the lock is busy. */
    CE_LOCK_NO_WAIT = 1 << 4,
};

/* Creates the file and its folders, and waits for the lock, saying once that it waits for `what`.
 * `path` must stay valid until the lock is released. */
bool ce_lock_take(const struct ce_context *context, const char *path, unsigned flags,
                  const char *what, struct ce_lock *lock, struct ce_error *err);
/* Takes the lock exclusively if nobody holds it, and returns whether it did. */
bool ce_lock_try(const char *path, struct ce_lock *lock);
/* A lock that is zeroed or was not taken may be released too. */
void ce_lock_release(struct ce_lock *lock);

#endif
