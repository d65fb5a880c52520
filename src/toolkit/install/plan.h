/* Planning: choosing, from all that a source has of a release, the archives of one toolkit. */
#ifndef CUDAENV_TOOLKIT_INSTALL_PLAN_H
#define CUDAENV_TOOLKIT_INSTALL_PLAN_H

#include "cudaenv/toolkit/install/request.h"

/* Sets all of `planned` but its place and size. `installed` is the same release as it is now, or
 * NULL. Components are added to it, and only `without` takes any away. A component that `available`
 * lacks is CE_NOT_FOUND if another source could have it, and otherwise CE_FAILED or CE_USAGE. */
bool ce_plan(const struct ce_context *context, const struct ce_install_request *request,
             const struct ce_release_contents *available, const struct ce_toolkit *installed,
             struct ce_toolkit *planned, struct ce_error *err);

#endif
