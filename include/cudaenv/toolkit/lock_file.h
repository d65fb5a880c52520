/* cudaenv.lock: the exact archives of one release, for each platform. */
#ifndef CUDAENV_TOOLKIT_LOCK_FILE_H
#define CUDAENV_TOOLKIT_LOCK_FILE_H

#include "cudaenv/toolkit/toolkit.h"

#define CE_LOCK_FILE "cudaenv.lock"

/* Of each toolkit, only the contents and `without_static` count. */
struct ce_lock_file {
    CE_VECTOR(struct ce_toolkit);
};

bool ce_lock_file_read(struct ce_arena *arena, const char *path, struct ce_lock_file *lock,
                       struct ce_error *err);
bool ce_lock_file_write(const char *path, const struct ce_lock_file *lock, struct ce_error *err);

#endif
