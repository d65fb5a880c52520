/* The files that a save or a restore is about. */
#ifndef CUDAENV_CACHE_PATHS_H
#define CUDAENV_CACHE_PATHS_H

#include "cudaenv/core/memory.h"

struct ce_cache_paths {
    /* Each string of these two holds one or more lines of patterns. */
    struct ce_strings paths;
    struct ce_strings inputs;
    /* A path below the folder that one of these variables names is stored relative to it. */
    struct ce_strings anchors;
    /* The version control folder in each of these counts as excluded, unless a pattern names it. */
    struct ce_strings checkouts;
    const char *folder; /* It stands in for the working directory, unless it is NULL. */
    /* For a save, this may name a folder that holds the files under their names in an archive. */
    const char *unpacked;
    const char *toolkit; /* the folder of the toolkit that a build would use, or NULL */
    bool match_paths;    /* Entries of one key with other paths are kept apart. */
    bool outside_links;  /* Symbolic links may point outside the paths. */
    bool no_local_copy;  /* The local cache has no part in the work, and keeps nothing of it. */
};

#endif
