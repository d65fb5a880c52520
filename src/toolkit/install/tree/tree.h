/* A tree is the list of all files of one toolkit: those of its archives, and those that cudaenv
 * generates. Where two have one path, a generated file wins, and then the earlier archive. */
#ifndef CUDAENV_TOOLKIT_INSTALL_TREE_TREE_H
#define CUDAENV_TOOLKIT_INSTALL_TREE_TREE_H

#include "cudaenv/core/memory.h"
#include "cudaenv/toolkit/toolkit.h"
#include "tree_file.h"

/* One listing of the toolkit's record folder. */
struct ce_tree_listing {
    const char *path;
    struct ce_listing files;
};

/* A tree starts zeroed, and owns the memory of all that it points to. */
struct ce_tree {
    struct ce_tree_files files;
    struct {
        CE_VECTOR(struct ce_tree_listing);
    } listings;
    struct ce_map by_path;
    struct ce_arena arena;
};

/* Lists the tree that the toolkit should have. The store must have all of its archives. */
bool ce_tree_from_store(const struct ce_context *context, const struct ce_toolkit *toolkit,
                        struct ce_tree *tree, struct ce_error *err);
/* Lists the tree that an installed toolkit was given, from the listings in its root. The files have
 * no `stored` and no `text`. A lost listing is CE_NOT_FOUND or CE_INTEGRITY. */
bool ce_tree_from_record(const struct ce_toolkit *toolkit, struct ce_tree *tree,
                         struct ce_error *err);
/* Returns the file at this path, or NULL. */
const struct ce_tree_file *ce_tree_find(const struct ce_tree *tree, const char *path);
void ce_tree_free(struct ce_tree *tree);

#endif
