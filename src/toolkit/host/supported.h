/* The versions of gcc and clang that a toolkit supports. */
#ifndef CUDAENV_TOOLKIT_HOST_SUPPORTED_H
#define CUDAENV_TOOLKIT_HOST_SUPPORTED_H

#include "cudaenv/toolkit/toolkit.h"
#include "identify.h"

struct ce_supported_compilers {
    struct ce_version release;
    /* The newest major version that nvcc accepts of each family, or UINT_MAX for no limit. */
    unsigned newest[CE_FAMILY_COUNT];
};

/* Reads the toolkit's crt/host_config.h. A toolkit without that file has no limits. */
struct ce_supported_compilers ce_supported_compilers_read(struct ce_arena *arena,
                                                          const struct ce_toolkit *toolkit);
/* Returns the newest major version of gcc that works, which may be older than nvcc accepts. */
unsigned ce_newest_gcc(const struct ce_supported_compilers *supported);
/* Says why the toolkit cannot use the compiler. Returns NULL when it can, and for an unknown
 * compiler, which nvcc is left to judge. */
const char *ce_compiler_problem(struct ce_arena *arena,
                                const struct ce_supported_compilers *supported,
                                const struct ce_compiler *compiler);

#endif
