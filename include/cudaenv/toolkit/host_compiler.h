/* Finding a C++ compiler that a toolkit's nvcc accepts. */
#ifndef CUDAENV_TOOLKIT_HOST_COMPILER_H
#define CUDAENV_TOOLKIT_HOST_COMPILER_H

#include "cudaenv/toolkit/toolkit.h"

struct ce_host_compiler {
    const char *path;    /* NULL when none was found */
    const char *name;    /* such as "gcc 12.2.0" */
    const char *toolset; /* MSVC's version */
    bool is_default;     /* nvcc uses it without being told */
    bool in_flags;       /* the user's own NVCC_*_FLAGS name it */
    /* NULL when the toolkit accepts the compiler. */
    const char *problem;
    const char *hint;
};

/* The newest major version that works with the toolkit; UINT_MAX when it states no limit. */
unsigned ce_newest_gcc(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* 36 for glibc 2.36, and 0 without glibc. */
unsigned ce_glibc_minor(void);
/* Why the toolkit cannot be compiled against this machine's C headers by any compiler, or NULL. */
const char *ce_glibc_objection(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* As "gcc-12.2.0": the compiler in CXX, CC or CUDAHOSTCXX, or else c++. */
bool ce_build_compiler_name(const struct ce_context *context, const char **name,
                            struct ce_error *err);

/* Takes the user's choice if there is one: -ccbin in nvcc's flags, then the toolkit's record, then
 * CUDAHOSTCXX or NVCC_CCBIN. Otherwise takes the default compiler if the toolkit's
 * crt/host_config.h accepts it, and else the newest on PATH that it accepts, gcc before clang, and
 * else the one that cudaenv installed. On Windows, the default is the cl.exe on PATH, and without
 * one it is the newest toolset that passes.
 */
struct ce_host_compiler ce_host_compiler_choose(const struct ce_context *context,
                                                const struct ce_toolkit *toolkit,
                                                const struct ce_strings *environment);

#endif
