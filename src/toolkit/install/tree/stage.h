/* Writing a tree's files into a staging folder. */
#ifndef CUDAENV_TOOLKIT_INSTALL_TREE_STAGE_H
#define CUDAENV_TOOLKIT_INSTALL_TREE_STAGE_H

#include "tree.h"

/* People edit a toolkit's files in place, so by default no two trees share an inode. */
enum ce_sharing {
    CE_COPY_ALL,
    CE_LINK_UNUSED, /* A file is hard-linked only if no other tree has it. */
    CE_LINK_ALL,
};

/* Creates these files below `staged`. One from a shared home is always copied, so that it neither
 * changes nor vanishes with its original. A copy is a reflink where the file system has them. */
bool ce_stage_files(const struct ce_context *context, const struct ce_tree_files *files,
                    enum ce_sharing sharing, const char *staged, struct ce_error *err);
/* Creates the record folder below `staged`, with the tree's listings and the toolkit's record. */
bool ce_stage_record(const struct ce_tree *tree, const struct ce_toolkit *toolkit,
                     const char *staged, struct ce_error *err);
/* Gives `staged` these files, links and folders of `root` as they are, for a new `tree` that will
 * take its place. */
bool ce_stage_kept(const char *root, const struct ce_strings *paths, const struct ce_tree *tree,
                   enum ce_sharing sharing, const char *staged, struct ce_error *err);

#endif
