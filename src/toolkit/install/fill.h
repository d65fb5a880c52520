/* Filling the store, from the sources and from the remote of "install --cache". */
#ifndef CUDAENV_TOOLKIT_INSTALL_FILL_H
#define CUDAENV_TOOLKIT_INSTALL_FILL_H

#include "cudaenv/toolkit/home/store.h"
#include "cudaenv/toolkit/home/toolkit.h"
#include "toolkit/home/home.h"

struct ce_filled {
    uint64_t downloaded;       /* This is the size of the archives that were missing. */
    const char *failed_source; /* It is NULL unless a download has failed. */
};

/* Downloads the toolkit's archives that the store lacks, or has in a state that fails the check.
 * Those that were finished before a failure stay. */
bool ce_store_fill(const struct ce_context *context, struct ce_home_session *session,
                   const struct ce_toolkit *toolkit, enum ce_check check, struct ce_filled *filled,
                   struct ce_error *err);

/* The next two do nothing when the context has no component cache. */

/* Gets what the store lacks from the cache, as far as that has it, and adds the keys of those
 * entries to `restored`. */
bool ce_store_restore_cached(const struct ce_context *context, struct ce_home_session *session,
                             const struct ce_toolkit *toolkit, struct ce_strings *restored,
                             struct ce_error *err);
/* Saves the toolkit's stored archives in the cache, except those that have just come from it. */
bool ce_store_save_to_cache(const struct ce_context *context, const struct ce_toolkit *toolkit,
                            const struct ce_strings *restored, struct ce_error *err);

#endif
