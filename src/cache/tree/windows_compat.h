/* Entries on a system that cannot hold all that is in them, which is Windows. Elsewhere these do
 * nothing. */
#ifndef CUDAENV_CACHE_TREE_WINDOWS_COMPAT_H
#define CUDAENV_CACHE_TREE_WINDOWS_COMPAT_H

#include "cache/restore/restore.h"

/* Refuses names that are forbidden here, and those that differ only in letter case. */
bool ce_windows_check_names(const struct ce_restore *restore, struct ce_error *err);
/* Stages a symbolic link. Where none can be made, a file that holds its target stands in. */
bool ce_windows_stage_link(struct ce_restore *restore, const struct ce_node *node,
                           const struct ce_step *step, struct ce_error *err);
/* Notes in the local index the modes and links that the disk has lost. */
void ce_windows_remember_metadata(struct ce_restore *restore);
/* Gives them back to a tree that is about to be saved. */
void ce_windows_recall_metadata(struct ce_cache *cache, struct ce_tree *tree);

#endif
