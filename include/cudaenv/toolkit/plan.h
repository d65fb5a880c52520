/* Planning: choosing, from all that a source has of a release, the archives of one toolkit. */
#ifndef CUDAENV_TOOLKIT_PLAN_H
#define CUDAENV_TOOLKIT_PLAN_H

#include "cudaenv/toolkit/install_request.h"

/* Sets all of `planned` but its place and size. `installed` is the same release as it is now, or
 * NULL. Components are added to it, and only `without` takes any away. A component that `available`
 * lacks is CE_NOT_FOUND if another source could have it, and otherwise CE_FAILED or CE_USAGE. */
bool ce_plan(const struct ce_context *context, const struct ce_install_request *request,
             const struct ce_release_contents *available, const struct ce_toolkit *installed,
             struct ce_toolkit *planned, struct ce_error *err);

/* Adds the names that ask for these components again, with each companion in its version. */
void ce_plan_add_names(struct ce_arena *arena, const struct ce_archives *archives,
                       struct ce_strings *names);
/* Makes the request select the components that `model` has, as far as its platform has them. */
void ce_plan_ask_for_the_same(struct ce_arena *arena, const struct ce_toolkit *model,
                              struct ce_install_request *request);

#endif
