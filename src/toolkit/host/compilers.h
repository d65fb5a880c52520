/* Finds compilers, asks them what they are, and tells whether a toolkit supports them. */
#ifndef CUDAENV_TOOLKIT_HOST_COMPILERS_PRIVATE_H
#define CUDAENV_TOOLKIT_HOST_COMPILERS_PRIVATE_H

#include "cudaenv/toolkit/host/compilers.h"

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

/* The versions of gcc and clang that a toolkit supports. */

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

/* An install adds files to a toolkit's tree, so that an activation can steer nvcc and CMake with
 * variables alone. */

/* This folder holds a gcc and a g++ that run the compiler in NVCC_CCBIN. nvcc finds them while
 * CE_NVCC_PATH_VARIABLE holds the folder and a colon. */
#define CE_CCBIN_SCRIPTS_FOLDER "libexec/cudaenv"

/* Each cross target's folder has CMake's toolchain file under this name. */
#define CE_TOOLCHAIN_FILE "toolchain.cmake"

/* Tells whether nvcc is known to read NVCC_CCBIN itself, which it is from CUDA 12.6 on. */
bool ce_nvcc_reads_ccbin(struct ce_version release);

#endif
