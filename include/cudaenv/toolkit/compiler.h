/* The C++ compiler that was chosen for a toolkit's nvcc. */
#ifndef CUDAENV_TOOLKIT_COMPILER_H
#define CUDAENV_TOOLKIT_COMPILER_H

#include <stdbool.h>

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

#endif
