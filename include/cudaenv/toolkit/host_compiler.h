/* Finds a C++ compiler that a toolkit's nvcc accepts. */
#ifndef CUDAENV_TOOLKIT_HOST_COMPILER_H
#define CUDAENV_TOOLKIT_HOST_COMPILER_H

#include "cudaenv/toolkit/compiler.h"
#include "cudaenv/toolkit/toolkit.h"

/* Names the compiler in CXX, CC or CUDAHOSTCXX, or else c++, in the form "gcc-12.2.0". */
bool ce_build_compiler_name(const struct ce_context *context, const char **name,
                            struct ce_error *err);

/* The user's choice wins, in this order: -ccbin in nvcc's flags, the toolkit's record, CUDAHOSTCXX
 * and NVCC_CCBIN. Without one, this takes the default compiler if the toolkit accepts it, then the
 * newest acceptable one on PATH (gcc before clang), then the gcc that cudaenv installed. On
 * Windows, the default is the cl.exe on PATH, and otherwise the newest acceptable toolset.
 * `environment` must have no toolkit active. */
struct ce_host_compiler ce_host_compiler_choose(const struct ce_context *context,
                                                const struct ce_toolkit *toolkit,
                                                const struct ce_strings *environment);

#endif
