/* A place for secrets that several processes of one user need for a while. */
#ifndef CUDAENV_OS_SECRETS_H
#define CUDAENV_OS_SECRETS_H

#include "cudaenv/core/memory.h"

/* Returns a folder that is in memory, belongs to this user, and is closed to all others. It creates
 * that if need be. Returns NULL where there is none, as on Windows. */
const char *ce_os_secrets_folder(struct ce_arena *arena);

#endif
