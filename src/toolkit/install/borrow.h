/* Borrowing: completing what one source has of a release with parts from elsewhere.
 *
 * Any part may come from the same release in another source. A developer's tool may also come from
 * another patch, or from a later minor release. The compiler is never borrowed. */
#ifndef CUDAENV_TOOLKIT_INSTALL_BORROW_H
#define CUDAENV_TOOLKIT_INSTALL_BORROW_H

#include "cudaenv/toolkit/install/request.h"

/* Adds to `available` the parts that it lacks of those that the request names, that `installed` has
 * and that the profile holds. `installed` may be NULL. A named part that no source can give is
 * CE_NOT_FOUND, with a hint that says who has it. */
bool ce_borrow_parts(const struct ce_context *context, const struct ce_install_request *request,
                     const struct ce_toolkit *installed, struct ce_release_contents *available,
                     struct ce_error *err);
/* Adds to a lock's `contents` the tools that the request names and those that `installed` has got
 * that way, as `extra` archives. */
bool ce_borrow_tools(const struct ce_context *context, const struct ce_install_request *request,
                     const struct ce_toolkit *installed, struct ce_release_contents *contents,
                     struct ce_error *err);

/* Returns why the source has failed, or NULL if it has not. */
const char *ce_outage_of(const struct ce_outages *outages, const char *source);
/* Notes that the source has failed. Returns false if that was known. */
bool ce_outage_add(struct ce_arena *arena, struct ce_outages *outages, const char *source,
                   const char *cause);

#endif
