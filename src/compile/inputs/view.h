/* A view of the disk. It follows paths one name at a time, as the kernel does, and so knows where
 * each leads and whether a folder or link on the way has been replaced. Each name is looked at
 * once.
 */
#ifndef CUDAENV_COMPILE_INPUTS_VIEW_H
#define CUDAENV_COMPILE_INPUTS_VIEW_H

#include "cudaenv/base/files.h"
#include "cudaenv/core/memory.h"

/* What a path leads to. */
struct ce_place {
    const char *real; /* This is the absolute path without links, "." or "..". */
    /* The type is CE_SPECIAL also for a path that cannot be followed, as below a file. */
    struct ce_stat stat;
    /* The path may have led elsewhere at the view's time. Work in a busy folder looks the same. */
    bool may_have_moved;
    /* The place is absent, and may have existed at that time. */
    bool may_have_vanished;
};

/* The caller sets the first three members, zeroes the rest, and ends with ce_view_free. */
struct ce_view {
    struct ce_arena *arena;
    const char *folder; /* This is the working folder. */
    int64_t since;      /* Changes from this time on are noted. */
    struct ce_map places;
};

/* `path` must last as long as the view. */
const struct ce_place *ce_view_find(struct ce_view *view, const char *path);
void ce_view_free(struct ce_view *view);

/* Says whether the inode's last change was surely before this time. */
static inline bool ce_was_unchanged_at(const struct ce_stat *stat, int64_t time)
{
    return ce_stable_at(stat->changed) <= time;
}

#endif
