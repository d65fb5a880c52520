/* A prefix is a folder of the user's that --prefix copies a toolkit into. */
#ifndef CUDAENV_TOOLKIT_INSTALL_PLAN_PREFIX_H
#define CUDAENV_TOOLKIT_INSTALL_PLAN_PREFIX_H

#include "cudaenv/base/context.h"

/* Fails unless the folder is new or empty, or an earlier --prefix has begun to fill it. */
bool ce_prefix_check(const struct ce_context *context, const char *prefix, struct ce_error *err);

enum ce_prefix_state {
    CE_PREFIX_ABSENT,
    CE_PREFIX_EMPTY,
    CE_PREFIX_IN_USE,
};

enum ce_prefix_state ce_prefix_state(struct ce_arena *arena, const char *prefix);
/* Puts a prefix that was absent or empty back into that state, after a failure to fill it. */
void ce_prefix_restore(struct ce_arena *arena, const char *prefix, enum ce_prefix_state state);

#endif
