/* Cached paths may also hold the user's work: the sources of a project that builds beside them, or
 * a file put into the build folder. An entry has copies of those, which must never replace them. */
#ifndef CUDAENV_CACHE_RESTORE_GUARD_H
#define CUDAENV_CACHE_RESTORE_GUARD_H

#include "ledger.h"

/* This attribute lists the files that the command of "cache run" found and did not make. */
#define CE_FOUND_FILES "found-files"
/* And this one lists those that it found and wrote to. */
#define CE_CHANGED_FILES "changed-files"

struct ce_copies;

struct ce_guard {
    struct ce_arena *arena;
    const struct ce_run_facts *run;
    const struct ce_patterns *paths;
    bool exact;
    struct ce_sources now;   /* the sources of this run */
    struct ce_sources then;  /* and those of the entry */
    struct ce_ledger ledger; /* It is zeroed unless the run has a command. */
    struct ce_maker maker;
    struct ce_copies *copies;
    bool knows_found; /* The entry says which files its command found. */
    bool clean;       /* The caller sets this where the user has given up what the paths hold. */

    /* The rest is private. */
    struct ce_map found;
    struct ce_map changed;
    struct ce_map tracked; /* the files in the paths that a {git:DIR} stands for */
    bool in_tree;          /* The paths hold sources. */
};

/* The caller closes the guard, also after a failure. */
bool ce_guard_open(struct ce_cache *cache, const struct ce_run_facts *run,
                   const struct ce_patterns *paths, bool exact, struct ce_entry *entry,
                   struct ce_guard *guard, struct ce_error *err);
void ce_guard_close(struct ce_guard *guard);

/* Whether the key of this run stands for the file. */
bool ce_guard_is_source(const struct ce_guard *guard, const char *path);
/* Whether the entry's command found this file in place. */
bool ce_guard_was_found(const struct ce_guard *guard, const char *path);
/* Whether it found the file, even if it went on to change it. */
bool ce_guard_was_there(const struct ce_guard *guard, const char *path);
/* Whether a node of the entry is left out: it is a source, one that the user has removed, or a log
 * that the entry's command found and that is here too. */
bool ce_guard_leaves_out(const struct ce_guard *guard, const struct ce_node *node);
/* Whether what is on disk at this path holds work of the user's, and so must not be replaced. */
bool ce_guard_protects(const struct ce_guard *guard, const char *path, bool is_folder,
                       const struct ce_file_state *state);
/* Whether a file on disk that the entry lacks is an earlier run's output which this run supersedes.
 * The runs of a matrix, and other steps that write to the same folder, supersede nothing. Nothing
 * beside sources is a leftover, nor is a file unless an entry has it, whose key `copy` then gets.
 */
bool ce_guard_is_leftover(const struct ce_guard *guard, const struct ce_node *node,
                          const char **copy);

/* Whether an open file of the node's size has its content. Any thread may call it. */
bool ce_file_is_copy(const struct ce_file *file, const struct ce_node *node);

#endif
