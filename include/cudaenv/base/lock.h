/* Locks between processes. They die with their holder, so none is ever stale. */
#ifndef CUDAENV_BASE_LOCK_H
#define CUDAENV_BASE_LOCK_H

#include "cudaenv/base/context.h"
#include "cudaenv/os/os.h"

struct ce_lock {
    struct ce_file file;
    bool held; /* false on a file system without locks, where the work goes on unguarded */
};

/* Waits as long as it takes, saying once that it waits for `what`. Creates the file. */
bool ce_lock_take(const struct ce_context *context, const char *path, bool shared, const char *what,
                  struct ce_lock *lock, struct ce_error *err);
/* Takes the lock exclusively if nobody has it, and says whether it did. */
bool ce_lock_try(const char *path, struct ce_lock *lock);
/* Takes a zeroed lock too. */
void ce_lock_release(struct ce_lock *lock);

#endif
