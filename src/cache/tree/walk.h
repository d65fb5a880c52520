/* Finds the files and folders that patterns select, on several threads. */
#ifndef CUDAENV_CACHE_TREE_WALK_H
#define CUDAENV_CACHE_TREE_WALK_H

#include "cache/format/tree.h"
#include "cudaenv/base/context.h"
#include "patterns.h"

/* Restores stage their files in folders whose names start so. No walk enters one. */
#define CE_STAGE_PREFIX ".cudaenv-restore-"

/* All members but the first are optional. */
struct ce_walk {
    const struct ce_patterns *patterns;
    const struct ce_patterns *unless; /* What these select is left out. */
    const struct ce_patterns *within; /* What these neither select nor lead to is left out. */
    const char *avoided;              /* This folder is left out, whatever path leads there. */
    bool keep_root_links; /* Without it, a link that a pattern spells out is followed. */
    bool
        with_folder_links; /* A link to a folder is listed where it may lead to what is selected. */
    bool without_git;      /* Anything named .git is left out. */
    bool join_hard_links;  /* A file's later names become hard links to its first. */
};

/* Each pattern's base becomes a root of the tree, in order, unless another base holds it. Files get
 * their states but no extents. Sockets, pipes and devices are left out with a notice. */
bool ce_walk_patterns(const struct ce_context *context, const struct ce_walk *walk,
                      struct ce_tree *tree, struct ce_error *err);

#endif
