/* The third step of a restore: it makes the stages. A stage is a hidden folder near the target, on
 * the same mount. New files are written there and then renamed into place, and the files that they
 * replace wait there until the restore has succeeded. */
#ifndef CUDAENV_CACHE_RESTORE_STAGE_H
#define CUDAENV_CACHE_RESTORE_STAGE_H

#include "diff.h"
#include "journal.h"

struct ce_staged_node {
    const char *path; /* NULL for a node that is not created */
    struct ce_file_state state;
    bool has_state; /* `state` is that of the finished file. */
};

/* What a restore has in its stages. */
struct ce_staged {
    struct ce_staged_node *nodes; /* one for each node of the tree */
    size_t links_as_files;        /* symbolic links that Windows did not allow */
};

struct ce_stages;

/* Removes the stages that a killed restore of the same roots left behind. New ones are made when
 * they are first needed. */
struct ce_stages *ce_stages_open(struct ce_arena *arena, const struct ce_diff *diff);
/* Gives a path in a stage to each node that the diff creates, and checks that there is room. */
bool ce_stages_lay_out(struct ce_stages *stages, struct ce_staged *staged, struct ce_error *err);
/* Guards what was staged against a loss of power. */
bool ce_stages_flush(const struct ce_stages *stages, struct ce_error *err);

enum ce_stages_ending {
    CE_STAGES_COMMITTED,   /* They are removed. */
    CE_STAGES_ROLLED_BACK, /* They are removed, and their folders get their old times back. */
    CE_STAGES_IN_USE,      /* They stay, since they hold files that could not be moved back. */
};

void ce_stages_close(struct ce_stages *stages, enum ce_stages_ending ending);

/* The last step of a restore, and the only one that changes what the user can see. */

struct ce_commit {
    struct ce_arena *arena;
    const struct ce_diff *diff;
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
