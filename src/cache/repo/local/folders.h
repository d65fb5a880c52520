/* Where the local store is. */
#ifndef CUDAENV_CACHE_REPO_LOCAL_FOLDERS_H
#define CUDAENV_CACHE_REPO_LOCAL_FOLDERS_H

#include "cudaenv/base/context.h"

struct ce_store_folders {
    const char *own;
    /* When this user cannot write the store of CUDAENV_HOME, that one is here and `own` is the
     * user's. Otherwise this is NULL. */
    const char *read_only;
    bool personal; /* `own` is in the user's cache folder, and nobody chose it. */
};

/* Gives absolute paths, and creates nothing. */
bool ce_store_folders_find(const struct ce_context *context, struct ce_store_folders *folders,
                           struct ce_error *err);
/* Closes a personal store to other users, with all that earlier releases put there, unless its mode
 * shows that it is shared on purpose. With `create`, it makes an absent one. */
void ce_store_folders_guard(const struct ce_store_folders *folders, bool create);

#endif
