/* What nvcc can work with: compilers, C libraries and folders. */
#ifndef CUDAENV_TOOLKIT_HOST_COMPILERS_H
#define CUDAENV_TOOLKIT_HOST_COMPILERS_H

#include "cudaenv/toolkit/catalog/architecture.h"
#include "cudaenv/toolkit/home/toolkit.h"

/* The C++ compiler that was chosen for a toolkit's nvcc. */
struct ce_host_compiler {
    const char *path;    /* It is NULL when no compiler was found. */
    const char *name;    /* An example is "gcc 12.2.0". */
    const char *toolset; /* This is MSVC's version, and NULL for other compilers. */
    bool suits_msbuild;  /* The toolset is of the generation that MSBuild takes by default. */
    bool is_default;     /* nvcc uses this compiler without being told. */
    bool in_flags;       /* The user's own NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS name it. */
    /* These say why the toolkit cannot use the compiler and what to do. Both are NULL when it can.
     */
    const char *problem;
    const char *hint;
};

/* Returns 36 for glibc 2.36, and 0 on a system without glibc. */
unsigned ce_glibc_minor(void);
/* Says why the toolkit cannot compile against this machine's C headers. Returns NULL when it can.
 */
const char *ce_glibc_problem(struct ce_arena *arena, const struct ce_toolkit *toolkit);

/* nvcc runs its steps through sh or cmd.exe with its own path in double quotes, so some characters
 * in that path would be expanded or run. nvcc.exe also knows only the ANSI code page. This fails
 * for a toolkit in such a folder. */
bool ce_check_nvcc_can_run(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_error *err);

/* Asks the toolkit's nvcc what it builds for. The catalog answers where that does not. */
struct ce_gpu_codes ce_toolkit_gpu_codes(struct ce_arena *arena, const struct ce_toolkit *toolkit);

/* This variable leads an nvcc from before 12.6 to the scripts that give it its host compiler. */
#define CE_NVCC_PATH_VARIABLE "CUDAENV_NVCC_PATH"

#endif
