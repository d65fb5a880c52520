/* The files that cudaenv adds to a toolkit's tree, so that an activation can steer nvcc and CMake
 * with variables alone. */
#ifndef CUDAENV_TOOLKIT_GENERATED_H
#define CUDAENV_TOOLKIT_GENERATED_H

#include "cudaenv/toolkit/toolkit.h"

/* This folder holds a gcc and a g++ that run the compiler in NVCC_CCBIN. nvcc finds them while
 * CE_NVCC_PATH_VARIABLE holds the folder and a colon. */
#define CE_CCBIN_SCRIPTS_FOLDER "libexec/cudaenv"
#define CE_NVCC_PATH_VARIABLE "CUDAENV_NVCC_PATH"
/* Each cross target's folder has CMake's toolchain file under this name. */
#define CE_TOOLCHAIN_FILE "toolchain.cmake"

struct ce_generated_file {
    const char *path; /* It is relative to the toolkit's root. */
    const char *text;
    bool executable;
};

struct ce_generated_files {
    CE_VECTOR(struct ce_generated_file);
};

/* Tells whether nvcc is known to read NVCC_CCBIN itself, which it is from CUDA 12.6 on. */
bool ce_nvcc_reads_ccbin(struct ce_version release);
/* `nvcc_profile` is the text of the components' bin/nvcc.profile, or NULL when they have none. A
 * generated file takes the place of a component's file with the same path. */
struct ce_generated_files ce_generated_files(struct ce_arena *arena,
                                             const struct ce_toolkit *toolkit,
                                             const char *nvcc_profile);

#endif
