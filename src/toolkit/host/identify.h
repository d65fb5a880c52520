/* Finds compilers, and asks them what they are. */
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
    const char *processor; /* It builds for this, such as "aarch64". It is "" when unknown. */
};

struct ce_compilers {
    CE_VECTOR(struct ce_compiler);
};

/* Runs the program with -v. One that fails or prints something else is of CE_UNKNOWN_FAMILY. */
struct ce_compiler ce_compiler_identify(struct ce_arena *arena,
                                        const struct ce_strings *environment, const char *path);
/* Tells a compiler of an unknown family from a program that is no C++ compiler at all. */
bool ce_is_cxx_compiler(struct ce_arena *arena, const struct ce_strings *environment,
                        const struct ce_compiler *compiler);
/* Identifies each g++ and clang++ on PATH. With a `processor` such as "aarch64", it takes the cross
 * compilers whose names start with that instead. */
struct ce_compilers ce_compilers_on_path(struct ce_arena *arena,
                                         const struct ce_strings *environment,
                                         const char *processor);
/* Returns what -ccbin names in these flags for nvcc, or NULL. The flags may be NULL too. */
const char *ce_compiler_in_flags(struct ce_arena *arena, const char *flags);

#endif
