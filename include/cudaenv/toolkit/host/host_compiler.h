/* Finds a C++ compiler that a toolkit's nvcc accepts. */
#ifndef CUDAENV_TOOLKIT_HOST_HOST_COMPILER_H
#define CUDAENV_TOOLKIT_HOST_HOST_COMPILER_H

#include "cudaenv/toolkit/host/compilers.h"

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

/* Finds a compiler that the user named, and gives its absolute path. Fails with CE_USAGE when there
 * is no such program, or when it is no C++ compiler. */
bool ce_host_compiler_find(struct ce_arena *arena, const struct ce_strings *environment,
                           const char *name, const char **path, struct ce_error *err);

/* A gcc from conda-forge, with an old C library to build against, kept in the home. */

/* A toolkit whose record has this in place of a path always uses the managed gcc. */
#define CE_FORCE_INSTALL "force-install"

/* Returns the g++ of that gcc, or NULL when it is not installed. */
const char *ce_managed_gcc_path(const struct ce_context *context, const struct ce_toolkit *toolkit);
/* Installs that gcc with the machine's conda client, unless it is there already. */
bool ce_managed_gcc_install(const struct ce_context *context, const struct ce_toolkit *toolkit,
                            struct ce_error *err);

/* For cache keys, names the C++ compiler (CXX, or else c++), the C compiler in CC and nvcc's host
 * compiler, each once and joined by "+": "gcc-12.2.0", or "gcc-13.2.0+gcc-12.3.0". A cross compiler
 * gets its processor, as in "gcc-12.2.0-aarch64". Fails when one of them does not tell its version.
 */
bool ce_build_compilers(struct ce_arena *arena, const struct ce_strings *environment,
                        const char **name, struct ce_error *err);

#endif
