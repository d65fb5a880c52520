/* The home is the folder that holds all toolkits. cudaenv(5) describes what is in it. */
#ifndef CUDAENV_TOOLKIT_HOME_HOME_H
#define CUDAENV_TOOLKIT_HOME_HOME_H

#include "cudaenv/base/context.h"

/* Finds the user's own home, which need not exist yet. */
bool ce_home_find(struct ce_arena *arena, const char **home, struct ce_error *err);

/* Fails with CE_NOT_FOUND if a shared home is absent or cannot be read. Other functions take such a
 * home to be empty, so a caller that finds nothing uses this to name the cause. */
bool ce_shared_homes_check(const struct ce_context *context, struct ce_error *err);

#endif
