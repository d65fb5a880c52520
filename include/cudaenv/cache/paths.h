/* The files that a save or a restore is about. */
#ifndef CUDAENV_CACHE_PATHS_H
#define CUDAENV_CACHE_PATHS_H

#include "cudaenv/core/memory.h"

/* What to save or restore. Each string is one or more lines of patterns. */
struct ce_cache_paths {
    struct ce_strings paths;
    struct ce_strings inputs;
    const char *folder; /* in place of the working directory, or NULL */
    bool outside_links; /* allow links to outside the paths */
    bool no_local_copy; /* the local store has no part in it, and keeps nothing of it */
};

#endif
