/* Finds a C++ compiler that a toolkit's nvcc accepts. */
#ifndef CUDAENV_TOOLKIT_HOST_COMPILER_H
#define CUDAENV_TOOLKIT_HOST_COMPILER_H

#include "cudaenv/toolkit/compiler.h"
#include "cudaenv/toolkit/toolkit.h"

/* The user's choice wins, in this order: -ccbin in nvcc's flags, the toolkit's record, CUDAHOSTCXX
 * and NVCC_CCBIN. Without one, this takes the default compiler if the toolkit accepts it, then the
 * newest acceptable one on PATH (gcc before clang), then the gcc that cudaenv installed. On
 * Windows, the default is the cl.exe on PATH, and otherwise the newest acceptable toolset.
 * `environment` must have no toolkit active. */
struct ce_host_compiler ce_host_compiler_choose(const struct ce_context *context,
                                                const struct ce_toolkit *toolkit,
                                                const struct ce_strings *environment);
/* Tells whether the choice is certainly nvcc's default and has no problem, without running a
 * compiler. False means only that ce_host_compiler_choose has to be asked. */
bool ce_default_compiler_is_certain(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                    const struct ce_strings *environment);
/* Chooses a compiler that builds for 64-bit Arm: the first such one in nvcc's flags, CUDAHOSTCXX,
 * NVCC_CCBIN or CXX, or else the newest acceptable one on PATH. */
struct ce_host_compiler ce_cross_compiler_choose(const struct ce_context *context,
                                                 const struct ce_toolkit *toolkit,
                                                 const struct ce_strings *environment);
/* Finds a compiler that the user named, and gives its absolute path. Fails with CE_USAGE when there
 * is no such program, or when it is no C++ compiler. */
bool ce_host_compiler_find(struct ce_arena *arena, const struct ce_strings *environment,
                           const char *name, const char **path, struct ce_error *err);

#endif
