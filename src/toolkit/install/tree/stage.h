/* Writing a tree's files into a staging folder. */
#ifndef CUDAENV_TOOLKIT_INSTALL_TREE_STAGE_H
#define CUDAENV_TOOLKIT_INSTALL_TREE_STAGE_H

#include "tree.h"

/* Creates these files below `staged`. A file in the user's own home is hard-linked, unless `copies`
 * is set. Any other is copied, so that it neither changes nor vanishes with its original. */
bool ce_stage_files(const struct ce_context *context, const struct ce_tree_files *files,
                    bool copies, const char *staged, struct ce_error *err);
/* Creates the record folder below `staged`, with the tree's listings and the toolkit's record. */
bool ce_stage_record(const struct ce_tree *tree, const struct ce_toolkit *toolkit,
                     const char *staged, struct ce_error *err);
/* Gives `staged` each file below `root` that is in neither tree. People copy cuDNN and the like
 * into a toolkit, and those files must outlive a change to it. */
bool ce_stage_users_files(const struct ce_context *context, const char *root,
                          const struct ce_tree *old, const struct ce_tree *tree, const char *staged,
                          struct ce_error *err);

#endif
