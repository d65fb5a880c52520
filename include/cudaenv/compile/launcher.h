/* Makes builds use the compile cache with no edit to them. */
#ifndef CUDAENV_COMPILE_LAUNCHER_H
#define CUDAENV_COMPILE_LAUNCHER_H

#include "cudaenv/base/context.h"

struct ce_compile_variables {
    /* This folder goes first on PATH. It holds a link named nvcc that leads to cudaenv. It is NULL
     * when PATH has no nvcc for the link to stand before. */
    const char *path_folder;
    struct ce_strings settings; /* Each is NAME=value. */
};

/* Gives the changes for an environment in which a toolkit may be active, and makes the folder.
 * On Windows, where nothing is cached, it gives a notice and no changes. */
bool ce_compile_cache_variables(const struct ce_context *context,
                                const struct ce_strings *environment,
                                struct ce_compile_variables *variables, struct ce_error *err);
/* Applies those changes to `environment`. */
bool ce_compile_cache_enable(const struct ce_context *context, struct ce_strings *environment,
                             struct ce_error *err);

/* Finds a program as ce_find_program does, but passes over the links that lead to cudaenv. */
const char *ce_find_real_nvcc(struct ce_arena *arena, const struct ce_strings *environment,
                              const char *name);

#endif
