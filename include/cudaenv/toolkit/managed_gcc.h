/* A gcc from conda-forge, with an old C library to build against, kept in the home. */
#ifndef CUDAENV_TOOLKIT_MANAGED_GCC_H
#define CUDAENV_TOOLKIT_MANAGED_GCC_H

#include "cudaenv/toolkit/toolkit.h"

#define CE_COMPILERS_FOLDER "compilers"
/* A toolkit whose record has this in place of a path always uses the managed gcc. */
#define CE_FORCE_INSTALL "force-install"

/* Returns the name of the folder in CE_COMPILERS_FOLDER for the gcc that suits the toolkit. */
const char *ce_managed_gcc_name(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Returns the g++ of that gcc, or NULL when it is not installed. */
const char *ce_managed_gcc_path(const struct ce_context *context, const struct ce_toolkit *toolkit);
/* Installs that gcc with the machine's conda client, unless it is there already. */
bool ce_managed_gcc_install(const struct ce_context *context, const struct ce_toolkit *toolkit,
                            struct ce_error *err);

#endif
