/* Windows cannot hold all that an entry may have: some names, most modes, and often symbolic links.
 * These functions bridge the gap. On other systems they add nothing. */
#ifndef CUDAENV_CACHE_TREE_WINDOWS_COMPAT_H
#define CUDAENV_CACHE_TREE_WINDOWS_COMPAT_H

#include "cache/format/tree.h"
#include "cudaenv/cache/cache.h"

/* Fails when a name is forbidden here, or when two differ only in letter case. A node is checked
 * only where its item of `places` is not NULL. */
bool ce_windows_check_names(struct ce_arena *arena, const struct ce_tree *tree,
                            const char *const *places, struct ce_error *err);
/* Creates the symbolic link `node` of the tree at `path`. Where Windows allows none, it writes a
 * file that holds the target, as git does, and counts it in `links_as_files`. */
bool ce_windows_make_link(struct ce_arena *arena, const struct ce_tree *tree,
                          const struct ce_node *node, const char *path, size_t *links_as_files,
                          struct ce_error *err);
/* Notes in the local index the modes and links of a restored tree that the disk has lost. */
void ce_windows_remember_metadata(struct ce_cache *cache, const struct ce_tree *tree,
                                  size_t links_as_files);
/* Gives the noted modes and links back to a tree that is about to be saved. */
void ce_windows_recall_metadata(struct ce_cache *cache, struct ce_tree *tree);

#endif
