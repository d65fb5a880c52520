/* Locks between processes. A lock ends with the process that holds it, so none is ever stale.
 *
 * This is the one place that knows what to do when a lock is refused. Where the file system has no
 * locks, as NFS without its lock service, the work goes on unguarded after one notice. */
#ifndef CUDAENV_BASE_LOCK_H
#define CUDAENV_BASE_LOCK_H

#include "cudaenv/base/context.h"
#include "cudaenv/os/os.h"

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
