/* The first step of a restore: it decides where each node of an entry goes, and whether the entry
 * may write there. */
#ifndef CUDAENV_CACHE_RESTORE_CHECK_PATHS_H
#define CUDAENV_CACHE_RESTORE_CHECK_PATHS_H

#include "cache/format/entry.h"
#include "cache/tree/patterns.h"

struct ce_guard;

/* What the caller lets an entry do. */
struct ce_path_rules {
    const struct ce_patterns *allowed;
    bool paths_given;   /* The caller named `allowed`; otherwise it is the working directory. */
    bool outside_links; /* Symbolic links may point outside `allowed`. */
    const char *local_cache;      /* The local cache's folder, in which no entry may write. */
    const struct ce_guard *guard; /* What it leaves out counts as excluded. */
};

/* An entry's tree, laid over this machine's folders. */
struct ce_target {
    const struct ce_tree *tree;
    /* For each node, its path with the links that a restore follows resolved. It is NULL for a
     * node that the caller excludes. */
    const char **places;
    const char *set_id_file; /* one of the files that lost a setuid or setgid bit, or NULL */
};

/* Fails when the entry reaches outside the rules. It sets the path of each node in the entry's
 * tree, and adapts the tree to the caller's exclusions: an excluded folder becomes an ancestor,
 * and the content of an excluded file passes to its next hard link. Nothing on disk changes. */
bool ce_restore_check_paths(struct ce_arena *arena, const struct ce_path_rules *rules,
                            struct ce_entry *entry, struct ce_target *target, struct ce_error *err);

/* An entry has no owners, so a setuid or setgid program would run as whoever unpacks it. This takes
 * those bits from a file, and returns whether it had any. A folder keeps them. */
bool ce_drop_set_id_bits(struct ce_node *node);

#endif
