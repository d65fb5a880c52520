/* What activation and gc need to know of the choice of a host compiler. */
#ifndef CUDAENV_TOOLKIT_HOST_HOST_COMPILER_PRIVATE_H
#define CUDAENV_TOOLKIT_HOST_HOST_COMPILER_PRIVATE_H

#include "cudaenv/toolkit/host/host_compiler.h"

/* Chooses a compiler that builds for 64-bit Arm: the first such one in nvcc's flags, CUDAHOSTCXX,
 * NVCC_CCBIN or CXX, or else the newest acceptable one on PATH. */
struct ce_host_compiler ce_cross_compiler_choose(const struct ce_context *context,
                                                 const struct ce_toolkit *toolkit,
                                                 const struct ce_strings *environment);

#define CE_COMPILERS_FOLDER "compilers"

/* Returns the name of the folder in CE_COMPILERS_FOLDER for the gcc that suits the toolkit. */
const char *ce_managed_gcc_name(struct ce_arena *arena, const struct ce_toolkit *toolkit);

#endif
