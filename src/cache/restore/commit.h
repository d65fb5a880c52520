/* The last step of a restore, and the only one that changes what the user can see. */
#ifndef CUDAENV_CACHE_RESTORE_COMMIT_H
#define CUDAENV_CACHE_RESTORE_COMMIT_H

#include "cache/tree/journal.h"
#include "stage.h"

struct ce_commit {
    struct ce_arena *arena;
    const struct ce_restore_plan *plan;
    const struct ce_staged *staged;
    const struct ce_strings *removals; /* the paths that --clean takes away */
    struct ce_stages *stages;
    struct ce_journal *journal; /* receives every change, so that the caller can take it back */
};

/* Moves the removals and whatever is replaced into the stages, moves what is staged into place, and
 * sets the modes and times of kept files and of folders. It adds to `known` each file whose state
 * is sure to change with its content. */
bool ce_restore_commit(const struct ce_commit *commit, struct ce_stat_cache *known,
                       struct ce_error *err);
/* Sets the modes and times of the folders that held a stage. Call it once the stages are gone. */
bool ce_restore_finish_folders(const struct ce_commit *commit, struct ce_error *err);

#endif
