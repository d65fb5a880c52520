/* The stat cache: what the files of one tree held when they last had these stamps. */
#ifndef CUDAENV_CACHE_STAMPS_H
#define CUDAENV_CACHE_STAMPS_H

#include "cudaenv/map.h"
#include "index.h"
#include "tree.h"

struct ce_stamps {
    struct ce_index *index;
    const char *scope;
    struct ce_buf known;
    struct ce_map by_stamp; /* into `known` */
    struct ce_buf next;
};

/* A name for the tree, from the paths of its roots. */
const char *ce_stamps_scope(struct ce_arena *arena, const char *kind, const struct ce_tree *tree);
void ce_stamps_open(struct ce_index *index, const char *scope, struct ce_stamps *stamps);
/* The file's pieces, of which only the holes have a frame; NULL when it is unknown. Any thread may
 * ask. */
struct ce_piece *ce_stamps_find(const struct ce_stamps *stamps, struct ce_arena *arena,
                                const struct ce_stamp *stamp, uint32_t *count);
/* Only for a stamp that had settled when the content was seen. */
void ce_stamps_note(struct ce_stamps *stamps, const struct ce_stamp *stamp,
                    const struct ce_piece *pieces, uint32_t count);
/* With `keep`, what was noted replaces what was known. Takes zeroed stamps too. */
void ce_stamps_close(struct ce_stamps *stamps, bool keep);

/* A file's times move in ticks, so a second edit within one tick leaves its stamp as it is. From
 * the time that this returns, every edit changes the stamp. */
int64_t ce_stamp_settles(const struct ce_stamp *stamp);
/* False for a time in the future, as from a file server whose clock is ahead. */
bool ce_stamp_can_await(const struct ce_stamp *stamp, int64_t now);
/* Sleeps until the stamp has settled, if it can be awaited. */
void ce_stamp_await(const struct ce_stamp *stamp);
bool ce_stamp_equal(const struct ce_stamp *a, const struct ce_stamp *b);

#endif
