/* The folders from which nvcc cannot work, although cudaenv can install and activate a toolkit
 * there. */
#ifndef CUDAENV_TOOLKIT_NVCC_PATH_H
#define CUDAENV_TOOLKIT_NVCC_PATH_H

#include "cudaenv/toolkit/toolkit.h"

/* nvcc runs its steps through sh or cmd.exe with its own path in double quotes, so some characters
 * in that path would be expanded or run. nvcc.exe also knows only the ANSI code page. This fails
 * for a toolkit in such a folder. */
bool ce_check_nvcc_can_run(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_error *err);

#endif
