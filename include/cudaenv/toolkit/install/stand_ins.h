/* A toolkit has a script for each of nvcc's device tools, which hands the step to the compile
 * cache. Its nvcc.profile leads nvcc to them only while a variable is set. */
#ifndef CUDAENV_TOOLKIT_INSTALL_STAND_INS_H
#define CUDAENV_TOOLKIT_INSTALL_STAND_INS_H

#include "cudaenv/toolkit/home/toolkit.h"

/* Gives them to a toolkit that an earlier cudaenv put into the user's own home, from the store
 * alone. Any other toolkit stays as it is, and so does one for which this fails. */
void ce_toolkit_add_stand_ins(const struct ce_context *context, const struct ce_toolkit *toolkit);

#endif
