/* The stat cache remembers what the files of one tree held when they last had a given state
 * (device, inode, size and times), so that a file whose state is unchanged need not be read. */
#ifndef CUDAENV_CACHE_TREE_STAT_CACHE_H
#define CUDAENV_CACHE_TREE_STAT_CACHE_H

#include "cache/format/tree.h"
#include "cache/repo/index.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/memory.h"

/* The members are private. They are here only so that a caller can keep one on its stack. */
struct ce_stat_cache {
    struct ce_index *index;
    const char *scope;
    struct ce_buf known;
    struct ce_map by_state; /* points into `known` */
    struct ce_buf next;
};

/* Returns the name under which a tree's records are kept. It follows from the tree's roots. */
const char *ce_stat_cache_scope(struct ce_arena *arena, const char *kind,
                                const struct ce_tree *tree);
/* Loads the records of a scope. Where they are absent or damaged, no file is known. */
void ce_stat_cache_open(struct ce_index *index, const char *scope, struct ce_stat_cache *files);
/* Returns the extents of the file with this state, or NULL when it is unknown. They have sizes and
 * digests, and only a hole has its frame set. Any thread may call it. */
struct ce_extent *ce_stat_cache_find(const struct ce_stat_cache *files, struct ce_arena *arena,
                                     const struct ce_file_state *state, uint32_t *count);
/* Adds a record for the next run. The state must have been stable when the content was read. */
void ce_stat_cache_add(struct ce_stat_cache *files, const struct ce_file_state *state,
                       const struct ce_extent *extents, uint32_t count);
/* With `keep`, the added records replace the loaded ones. It accepts a zeroed stat cache. */
void ce_stat_cache_close(struct ce_stat_cache *files, bool keep);

/* Returns false for a state from the future, as a file server whose clock is ahead gives. */
bool ce_file_state_can_await(const struct ce_file_state *state, int64_t now);
/* Sleeps until the state is stable, as ce_stable_at means it, unless it is from the future. */
void ce_file_state_await(const struct ce_file_state *state);
bool ce_file_state_equal(const struct ce_file_state *a, const struct ce_file_state *b);

#endif
