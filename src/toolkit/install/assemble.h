/* Builds a toolkit's tree out of the store. */
#ifndef CUDAENV_TOOLKIT_INSTALL_ASSEMBLE_H
#define CUDAENV_TOOLKIT_INSTALL_ASSEMBLE_H

#include "cudaenv/toolkit/home.h"
#include "cudaenv/toolkit/toolkit.h"

/* Stages the tree and publishes it at the toolkit's root with one rename. Files that the user added
 * to a tree already there are carried over. The store must have every archive. Sets `bytes`. */
bool ce_assemble(const struct ce_context *context, struct ce_home_session *session,
                 struct ce_toolkit *toolkit, struct ce_error *err);

#endif
