/* Asks a gcc or a clang for its version. */
#ifndef CUDAENV_TOOLKIT_HOST_IDENTIFY_H
#define CUDAENV_TOOLKIT_HOST_IDENTIFY_H

#include "cudaenv/core/memory.h"

enum ce_compiler_family {
    CE_UNKNOWN_FAMILY,
    CE_GCC,
    CE_CLANG,
    CE_FAMILY_COUNT,
};

struct ce_compiler {
    const char *path;
    enum ce_compiler_family family;
    unsigned major;
    unsigned minor;
    const char *name; /* An example is "gcc 12.2.0". An unknown compiler is named by its path. */
};

/* Runs the program with -v. One that fails or prints something else is of CE_UNKNOWN_FAMILY. */
struct ce_compiler ce_compiler_identify(struct ce_arena *arena,
                                        const struct ce_strings *environment, const char *path);

#endif
