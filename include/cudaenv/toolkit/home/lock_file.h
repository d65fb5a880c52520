/* A lock file, cudaenv.lock, states the exact archives of one release for each of several
 * platforms. cudaenv(5) describes the format. */
#ifndef CUDAENV_TOOLKIT_HOME_LOCK_FILE_H
#define CUDAENV_TOOLKIT_HOME_LOCK_FILE_H

#include "cudaenv/toolkit/home/toolkit.h"

#define CE_LOCK_FILE "cudaenv.lock"

/* There is one toolkit for each platform, of which only `contents`, `additions` and
 * `without_static` are stored. */
struct ce_lock_file {
    CE_VECTOR(struct ce_toolkit);
};

/* On success, the lock has at least one toolkit. A malformed file is CE_INTEGRITY. */
bool ce_lock_file_read(struct ce_arena *arena, const char *path, struct ce_lock_file *lock,
                       struct ce_error *err);
/* Replaces the file in one step and keeps its comments. A file that says the same is left alone,
 * and one that cannot be read is an error. The lock must have at least one toolkit. */
bool ce_lock_file_write(struct ce_arena *arena, const char *path, const struct ce_lock_file *lock,
                        struct ce_error *err);
/* Returns the lock's toolkit for this platform, or NULL. */
const struct ce_toolkit *ce_lock_file_find(const struct ce_lock_file *lock,
                                           const struct ce_platform *platform);

#endif
