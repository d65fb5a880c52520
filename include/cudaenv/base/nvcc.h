/* Which nvcc does the work when something else stands in its place. */
#ifndef CUDAENV_BASE_NVCC_H
#define CUDAENV_BASE_NVCC_H

#include "cudaenv/core/memory.h"

/* A launcher is a folder in the shape of a toolkit, whose bin/nvcc runs the compile cache. This
 * link at its top leads to the toolkit's own nvcc. */
#define CE_LAUNCHER_LINK ".cudaenv-nvcc"

/* Returns the nvcc behind the launcher that has this bin folder, or NULL for any other folder. */
const char *ce_launched_nvcc(struct ce_arena *arena, const char *bin);
/* Returns the nvcc behind a launcher's nvcc or a link to one, and any other path as it is. */
const char *ce_nvcc_behind(struct ce_arena *arena, const char *path);
/* Says whether the path leads to ccache, sccache or cudaenv. Under the name nvcc, each of them runs
 * the next nvcc on PATH. */
bool ce_is_compiler_cache(struct ce_arena *arena, const char *path);
/* Returns the nvcc that would do the work for a call by that name, or NULL when there is none. */
const char *ce_nvcc_on_path(struct ce_arena *arena, const struct ce_strings *environment);

#endif
