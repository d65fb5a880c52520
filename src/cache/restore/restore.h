/* The steps of restoring one entry. Only ce_restore_commit changes what the user can see. */
#ifndef CUDAENV_CACHE_RESTORE_RESTORE_H
#define CUDAENV_CACHE_RESTORE_RESTORE_H

#include "cache/format/entry.h"
#include "cache/tree/journal.h"
#include "cache/tree/patterns.h"
#include "cache/tree/stat_cache.h"
#include "cudaenv/cache/restore.h"

enum ce_action {
    CE_SKIP, /* the caller excludes it */
    CE_KEEP, /* it is there already, but perhaps for its mode and time */
    CE_CREATE,
};

/* What is to happen to the node of the same index. */
struct ce_step {
    const char *place;          /* its path, with the links that are followed resolved */
    const char *staged;         /* where it is created */
    struct ce_file_state stamp; /* of what is in its place, and later of what was staged */
    uint32_t links;             /* of what is in its place */
    uint16_t mode;
    uint8_t found; /* the enum ce_file_type in its place */
    uint8_t action;
    bool moves;   /* it is staged apart from its parent, and moves into place with all below it */
    bool settled; /* its stamp vouches for its content */
    bool touched; /* a folder in which the restore changes something */
};

struct ce_stage {
    const char *path;
    uint64_t device;
};

struct ce_restore {
    struct ce_cache *cache;
    struct ce_arena *arena;
    const struct ce_restore_request *request;
    struct ce_restore_result *result;
    struct ce_patterns allowed;
    struct ce_patterns saved; /* the entry's own */
    struct ce_entry entry;
    struct ce_step *steps;
    struct ce_stat_cache stamps;
    struct ce_journal journal;
    struct ce_strings extras; /* what --clean removes */
    struct ce_strings strays; /* the files among them, where they stay and there are inputs */
    struct ce_tree inputs;
    struct {
        CE_VECTOR(struct ce_stage);
    } stages; /* one on each volume */
    const char *stage_name;
    size_t names_staged;
    size_t links_stood_in; /* symbolic links that became files */
    bool frames_kept;      /* the local store has every frame of a remote's entry */
};

/* Sets each node's path and place, and refuses an entry that reaches outside the caller's paths. */
bool ce_restore_check_paths(struct ce_restore *restore, struct ce_error *err);
/* Compares with the disk, and sets the actions. */
bool ce_restore_plan(struct ce_restore *restore, struct ce_error *err);
/* Finds the `extras` or the `strays`. */
bool ce_restore_find_extras(struct ce_restore *restore, struct ce_error *err);
/* Creates all that is new in the stages. Damage in the cache is CE_INTEGRITY. */
bool ce_restore_stage(struct ce_restore *restore, struct ce_error *err);
/* Writes the content of the files to be created. */
bool ce_restore_write_files(struct ce_restore *restore, struct ce_error *err);
/* Sets the modes and times of the folders, or of all else. */
bool ce_restore_stamp(struct ce_restore *restore, bool folders, struct ce_error *err);
/* Moves it all into place and stamps all but the folders, through the journal. */
bool ce_restore_commit(struct ce_restore *restore, struct ce_error *err);
/* A free name in the stage that is on the same volume as `place`. */
bool ce_restore_stage_name(struct ce_restore *restore, const char *place, const char **name,
                           struct ce_error *err);
/* Removes the stages that a killed restore of these roots left. */
void ce_restore_clear_stages(struct ce_restore *restore);

#endif
