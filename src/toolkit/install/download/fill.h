/* Filling the component store from the sources and from the remote of "install --cache". */
#ifndef CUDAENV_TOOLKIT_INSTALL_DOWNLOAD_FILL_H
#define CUDAENV_TOOLKIT_INSTALL_DOWNLOAD_FILL_H

#include "cudaenv/toolkit/store.h"

/* Gets the archives that the store lacks, or has in a state that fails the check. Components that
 * were finished before a failure stay. `downloaded` is the size of the archives that were read. */
bool ce_store_fill(const struct ce_context *context, struct ce_home_session *session,
                   const struct ce_release_contents *wanted, enum ce_check check,
                   uint64_t *downloaded, struct ce_error *err);

/* Gets what the store lacks from the component cache, as far as that has it. */
bool ce_store_restore_cached(const struct ce_context *context, struct ce_home_session *session,
                             const struct ce_release_contents *wanted, struct ce_error *err);
/* Puts into the component cache what did not come from there. */
bool ce_store_save_to_cache(const struct ce_context *context, const struct ce_home_session *session,
                            const struct ce_release_contents *contents, struct ce_error *err);

#endif
