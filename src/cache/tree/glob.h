/* A glob matches one name. It may have "*", "?", "[a-z]", "[!a]" and backslash escapes, and its
 * wildcards also match a leading dot. */
#ifndef CUDAENV_CACHE_TREE_GLOB_H
#define CUDAENV_CACHE_TREE_GLOB_H

#include "cudaenv/core/memory.h"

bool ce_glob_matches(const char *glob, const char *name);
/* Returns the one name that the glob matches, or NULL when it has a wildcard. */
const char *ce_glob_literal(struct ce_arena *arena, const char *glob);
/* Returns the glob that matches this text and nothing else. */
const char *ce_glob_escape(struct ce_arena *arena, const char *text);

#endif
