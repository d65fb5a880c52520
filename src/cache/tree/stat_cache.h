/* The stat cache: what the files of one tree held when they last had these stamps. */
#ifndef CUDAENV_CACHE_TREE_STAT_CACHE_H
#define CUDAENV_CACHE_TREE_STAT_CACHE_H

#include "cache/format/tree.h"
#include "cache/repo/index.h"
#include "cudaenv/base/map.h"

struct ce_stat_cache {
    struct ce_index *index;
    const char *scope;
    struct ce_buf known;
    struct ce_map by_stamp; /* into `known` */
    struct ce_buf next;
};

/* A name for the tree, from the paths of its roots. */
const char *ce_stat_cache_scope(struct ce_arena *arena, const char *kind,
                                const struct ce_tree *tree);
void ce_stat_cache_open(struct ce_index *index, const char *scope, struct ce_stat_cache *stamps);
/* The file's extents, of which only the holes have a frame; NULL when it is unknown. Any thread may
 * ask. */
struct ce_extent *ce_stat_cache_find(const struct ce_stat_cache *stamps, struct ce_arena *arena,
                                     const struct ce_file_state *stamp, uint32_t *count);
/* Only for a stamp that had settled when the content was seen. */
void ce_stat_cache_add(struct ce_stat_cache *stamps, const struct ce_file_state *stamp,
                       const struct ce_extent *extents, uint32_t count);
/* With `keep`, what was noted replaces what was known. Takes zeroed stamps too. */
void ce_stat_cache_close(struct ce_stat_cache *stamps, bool keep);

/* A file's times move in ticks, so a second edit within one tick leaves its stamp as it is. From
 * the time that this returns, every edit changes the stamp. */
int64_t ce_file_state_stable_at(const struct ce_file_state *stamp);
/* False for a time in the future, as from a file server whose clock is ahead. */
bool ce_file_state_can_await(const struct ce_file_state *stamp, int64_t now);
/* Sleeps until the stamp has settled, if it can be awaited. */
void ce_file_state_await(const struct ce_file_state *stamp);
bool ce_file_state_equal(const struct ce_file_state *a, const struct ce_file_state *b);

#endif
