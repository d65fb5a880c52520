/* Wildcards within one name: "*", "?", "[a-z]", "[!a]" and backslash escapes. They match dot files.
 */
#ifndef CUDAENV_CACHE_TREE_GLOB_H
#define CUDAENV_CACHE_TREE_GLOB_H

#include "cudaenv/core/memory.h"

bool ce_glob_matches(const char *glob, const char *name);
/* The one name that the glob matches, or NULL when it has a wildcard. */
const char *ce_glob_literal(struct ce_arena *arena, const char *glob);
const char *ce_glob_escape(struct ce_arena *arena, const char *text);

#endif
