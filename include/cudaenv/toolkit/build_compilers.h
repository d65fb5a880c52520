/* Names the compilers that a build would use, for cache keys. */
#ifndef CUDAENV_TOOLKIT_BUILD_COMPILERS_H
#define CUDAENV_TOOLKIT_BUILD_COMPILERS_H

#include "cudaenv/core/memory.h"

/* Names the C++ compiler (CXX, or else c++), the C compiler in CC and nvcc's host compiler, each
 * once and joined by "+": "gcc-12.2.0", or "gcc-13.2.0+gcc-12.3.0". A cross compiler gets its
 * processor, as in "gcc-12.2.0-aarch64". Fails when one of them does not tell its version. */
bool ce_build_compilers(struct ce_arena *arena, const struct ce_strings *environment,
                        const char **name, struct ce_error *err);

#endif
