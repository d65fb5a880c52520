/* Entries on a system that cannot hold all that is in them, which is Windows. Elsewhere these do
 * nothing. */
#ifndef CUDAENV_CACHE_FOREIGN_H
#define CUDAENV_CACHE_FOREIGN_H

#include "restore.h"

/* Refuses names that are forbidden here, and those that differ only in letter case. */
bool ce_foreign_check_names(const struct ce_restore *restore, struct ce_error *err);
/* Stages a symbolic link. Where none can be made, a file that holds its target stands in. */
bool ce_foreign_stage_link(struct ce_restore *restore, const struct ce_node *node,
                           const struct ce_step *step, struct ce_error *err);
/* Notes in the local index the modes and links that the disk has lost. */
void ce_foreign_remember(struct ce_restore *restore);
/* Gives them back to a tree that is about to be saved. */
void ce_foreign_recall(struct ce_cache *cache, struct ce_tree *tree);

#endif
