/* A gcc from conda-forge, with an old C library to build against, kept in the home. */
#ifndef CUDAENV_TOOLKIT_MANAGED_GCC_H
#define CUDAENV_TOOLKIT_MANAGED_GCC_H

#include "cudaenv/toolkit/toolkit.h"

#define CE_COMPILERS_FOLDER "compilers"

/* The folder of the one that suits the toolkit, in CE_COMPILERS_FOLDER. */
const char *ce_managed_gcc_name(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Its g++, or NULL when it is not installed. */
const char *ce_managed_gcc_path(const struct ce_context *context, const struct ce_toolkit *toolkit);
bool ce_managed_gcc_install(const struct ce_context *context, const struct ce_toolkit *toolkit,
                            struct ce_error *err);

#endif
