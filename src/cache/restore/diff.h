/* The second step of a restore: it compares the entry with the disk, and changes nothing. */
#ifndef CUDAENV_CACHE_RESTORE_DIFF_H
#define CUDAENV_CACHE_RESTORE_DIFF_H

#include "cache/tree/stat_cache.h"
#include "check_paths.h"

enum ce_action {
    CE_SKIP,   /* The caller excludes the node. */
    CE_KEEP,   /* The node is there already, though its mode and time may differ. */
    CE_CREATE, /* The node is absent, or something else is in its place. */
};

/* What is in the place of one node, and what is to happen there. */
struct ce_step {
    const char *place;
    struct ce_file_state state;
    uint32_t links;
    uint16_t mode;
    uint8_t found;     /* an enum ce_file_type */
    uint8_t action;    /* an enum ce_action */
    bool moves;        /* The node is staged apart from its parent, and moves with all below it. */
    bool same_content; /* The file holds what the entry does, even if it is to be replaced. */
    bool stable;       /* Any later edit of a kept file would change `state`. */
};

struct ce_diff {
    const struct ce_tree *tree;
    struct ce_step *steps; /* one for each node */
    uint64_t files_to_write;
    uint64_t bytes_to_write;
};

/* A file is read only where `known` does not say what it holds. Unless `clean` is set, the call
 * fails where a folder with files in it would have to give way to a file. */
bool ce_restore_diff(const struct ce_context *context, const struct ce_target *target,
                     const struct ce_stat_cache *known, bool clean, struct ce_diff *diff,
                     struct ce_error *err);

/* Returns the paths of all of the user's work that the diff would replace. */
struct ce_strings ce_restore_obstacles(const struct ce_guard *guard, const struct ce_diff *diff);

struct ce_leftover {
    const char *path;
    const char *copy; /* the stored key of an entry that has the file */
};

/* What is on disk within both the caller's paths and the entry's own, and is not in the entry.
 * The paths have their links resolved. */
struct ce_extras {
    struct ce_strings outermost; /* Removing these files and folders removes all that go. */
    uint64_t count;              /* of the names that go */
    struct ce_strings files;     /* the regular files that stay */
    struct {
        CE_VECTOR(struct ce_leftover);
    } leftovers; /* the files that go without --clean */
};

/* `saved` are the patterns that the entry was saved with. No .git folder and no source counts as an
 * extra. With `clean` they all go, and otherwise only the guard's leftovers. */
bool ce_restore_find_extras(const struct ce_context *context, const struct ce_path_rules *rules,
                            const struct ce_patterns *saved, const struct ce_tree *tree, bool clean,
                            struct ce_extras *extras, struct ce_error *err);

#endif
