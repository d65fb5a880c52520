/* Where a program looks for code when it runs. */
#ifndef CUDAENV_CACHE_TREE_EXECUTABLE_H
#define CUDAENV_CACHE_TREE_EXECUTABLE_H

#include "cudaenv/core/memory.h"

/* Returns, a line each, the run paths and needed libraries of a 64-bit ELF file, or the start of a
 * script. Paths in messages and in debug information are left out, since they change no result. For
 * any other file, or one that cannot be read, it returns "". */
const char *ce_executable_paths(struct ce_arena *arena, const char *path);

#endif
