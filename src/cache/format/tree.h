/* A tree of files, as found on disk or read from an entry. */
#ifndef CUDAENV_CACHE_FORMAT_TREE_H
#define CUDAENV_CACHE_FORMAT_TREE_H

#include "cudaenv/base/crypto.h"
#include "cudaenv/os/os.h"

#define CE_NO_NODE UINT32_MAX
#define CE_NODE_LIMIT 10000000
#define CE_DEPTH_LIMIT 1000
#define CE_PATH_LIMIT 4000
#define CE_FILE_SIZE_LIMIT (1024 * CE_GIB)
#define CE_HOLE UINT32_MAX

/* A chunk of a file, or a hole in it. */
struct ce_extent {
    struct ce_digest digest;
    uint64_t size;
    uint32_t frame; /* an index into the frames of whoever holds the tree, or CE_HOLE */
    uint32_t offset;
};

/* A file's content is taken to be unchanged as long as all of these are. */
struct ce_file_state {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t modified;
    int64_t changed;
};

/* Entries store these numbers, so they must not change. */
enum ce_node_kind {
    CE_NODE_FOLDER = 0,
    CE_NODE_ANCESTOR = 1, /* a folder that is not itself selected, but holds something that is */
    CE_NODE_FILE = 2,
    CE_NODE_SYMLINK = 3,
    CE_NODE_HARDLINK = 4,
};

struct ce_node {
    const char *name;   /* of a root: its stored path */
    const char *path;   /* absolute */
    const char *target; /* of a symbolic link */
    struct ce_extent *extents;
    struct ce_file_state state; /* from an entry, only the size and the time of modification */
    uint32_t extent_count;
    uint32_t parent;   /* CE_NO_NODE for a root */
    uint32_t original; /* of a hard link: the earlier file */
    uint16_t mode;
    uint8_t kind;
    bool partial; /* a folder on disk with something in it that the walk left out */
};

/* Parents come before their children, and the children of a folder are in byte order. */
struct ce_tree {
    CE_VECTOR(struct ce_node);
};

static inline bool ce_node_is_folder(const struct ce_node *node)
{
    return node->kind == CE_NODE_FOLDER || node->kind == CE_NODE_ANCESTOR;
}

static inline struct ce_file_state ce_file_state_of(const struct ce_stat *stat)
{
    return (struct ce_file_state){stat->device, stat->inode, stat->size, stat->modified,
                                  stat->changed};
}

#endif
