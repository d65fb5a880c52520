/* One file of a toolkit, and where its content comes from. */
#ifndef CUDAENV_TOOLKIT_INSTALL_TREE_TREE_FILE_H
#define CUDAENV_TOOLKIT_INSTALL_TREE_TREE_FILE_H

#include "cudaenv/toolkit/listing.h"

struct ce_tree_file {
    struct ce_listed listed;
    /* A regular file has one of these two: its path in the store, or its generated content. */
    const char *stored;
    const char *text;
    const char *component; /* It is NULL for what cudaenv generates. */
};

struct ce_tree_files {
    CE_VECTOR(struct ce_tree_file);
};

#endif
