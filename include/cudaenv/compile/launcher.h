/* Makes builds use the compile cache with no edit to them.
 *
 * Builds record the path of nvcc, and find the rest of the toolkit from it. So each toolkit gets a
 * launcher of its own: a folder in the toolkit's shape, whose bin/nvcc is a script that runs that
 * toolkit's nvcc through the cache, and whose other names are links into the toolkit. */
#ifndef CUDAENV_COMPILE_LAUNCHER_H
#define CUDAENV_COMPILE_LAUNCHER_H

#include "cudaenv/base/context.h"

/* This is 1 while the compile cache is on. With 0, even a launcher runs plain nvcc. */
#define CE_COMPILE_CACHE_VARIABLE "CUDAENV_COMPILE_CACHE"
/* Reads that variable, which may also say true, on or yes and their opposites. Where it is unset,
 * `is_on` stays as it is. */
bool ce_compile_cache_setting(bool *is_on, struct ce_error *err);

struct ce_compile_variables {
    /* This folder goes first on PATH. It is NULL when there is no launcher to put there. */
    const char *path_folder;
    struct ce_strings settings; /* Each is NAME=value. */
};

/* Gives the changes for an environment in which a toolkit may be active, and makes the launcher.
 * Where none can be made, it gives a notice, and builds go on without the cache. Windows has none.
 * It also gives notice of trouble with the local cache or with `remote`, which may be NULL. */
struct ce_compile_variables ce_compile_cache_variables(const struct ce_context *context,
                                                       const char *remote,
                                                       const struct ce_strings *environment);
/* Applies those changes to `environment`. */
void ce_compile_cache_enable(const struct ce_context *context, const char *remote,
                             struct ce_strings *environment);
/* Applies only those that lead an installed toolkit's nvcc to its stand-ins. */
void ce_compile_steps_enable(struct ce_arena *arena, struct ce_strings *environment);

/* Gives a notice when NVCC still names the launcher of `nvcc`, while the build has been given
 * another toolkit, as by "make CUDA_HOME=DIR". */
void ce_launcher_check_home(const struct ce_context *context, const struct ce_strings *environment,
                            const char *nvcc);
/* Fails, with the reason, where a variable would make every compile run as plain nvcc. */
bool ce_compile_check_environment(struct ce_arena *arena, const struct ce_strings *environment,
                                  struct ce_error *err);

/* Says whether the program is nvcc by its name, which may end in a version. In a toolkit's own
 * folder, any name with "nvcc" in it counts. */
bool ce_is_nvcc(struct ce_arena *arena, const char *program);
/* Finds a program as ce_find_program does, but sees through launchers and links to cudaenv. A
 * wrapper that is named nvcc may lead back to cudaenv. So for such a program the launchers are
 * taken off the PATH of `environment`, and a variable there makes later calls pass over the
 * wrapper. */
const char *ce_find_real_nvcc(struct ce_arena *arena, struct ce_strings *environment,
                              const char *name);

#endif
