/* Finds what patterns select on disk, on several threads. */
#ifndef CUDAENV_CACHE_TREE_WALK_H
#define CUDAENV_CACHE_TREE_WALK_H

#include "cache/format/tree.h"
#include "cudaenv/base/context.h"
#include "patterns.h"

/* Restores stage in folders with this prefix, which no walk enters. */
#define CE_STAGE_PREFIX ".cudaenv-restore-"

struct ce_walk {
    const struct ce_patterns *patterns;
    const struct ce_patterns *unless; /* optional: what these select is left out */
    const struct ce_patterns
        *within;          /* optional: what these neither select nor lead to is left out */
    const char *avoided;  /* optional: a folder to leave out, whatever path leads there */
    bool keep_root_links; /* otherwise a link that a pattern spells out is followed */
    bool without_git;
    bool join_hard_links;
};

/* Each pattern's base is a root, in order, unless another holds it. Sockets, pipes and devices are
 * left out with a notice. */
bool ce_walk_patterns(const struct ce_context *context, const struct ce_walk *walk,
                      struct ce_tree *tree, struct ce_error *err);

#endif
