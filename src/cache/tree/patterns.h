/* Path patterns, in the syntax of actions/cache. A pattern covers everything below what it matches,
 * and the last pattern that covers a path decides whether the path is selected. */
#ifndef CUDAENV_CACHE_TREE_PATTERNS_H
#define CUDAENV_CACHE_TREE_PATTERNS_H

#include "cache/format/tree.h"
#include "cudaenv/cache/paths.h"

struct ce_pattern {
    const char *text;        /* the form in an entry, which starts with `stored_base` */
    const char *base;        /* the absolute path before the first wildcard */
    const char *stored_base; /* the same path in a form that moves between machines, as "./build" */
    struct ce_strings globs; /* one for each name after the base */
    bool excludes;
    bool folders_only;
    _Atomic bool matched; /* ce_patterns_match has seen a path that it covers. */
};

/* A folder that a variable names. A path below it is stored as "$NAME/...". */
struct ce_anchor {
    const char *stored;
    const char *path;
};

struct ce_patterns {
    CE_VECTOR(struct ce_pattern);
    const char *current; /* the folder that "." means */
    const char *user;    /* the folder that "~" means, or NULL */
    struct {
        CE_VECTOR(struct ce_anchor);
    } anchors;
    struct ce_strings repositories; /* Nothing in these is selected. */
};

/* Each text holds one or more lines. With no texts, the result serves only ce_patterns_locate.
 * `folder` stands in for the working directory, unless it is NULL. A bad pattern is CE_USAGE. */
bool ce_patterns_parse(struct ce_arena *arena, const char *folder, const struct ce_strings *texts,
                       struct ce_patterns *patterns, struct ce_error *err);
/* Does the same with the folder and the anchors of `where`. */
bool ce_patterns_parse_for(struct ce_arena *arena, const struct ce_cache_paths *where,
                           const struct ce_strings *texts, struct ce_patterns *patterns,
                           struct ce_error *err);
/* Gives the absolute path that a stored path means on this machine. */
bool ce_patterns_locate(struct ce_arena *arena, const struct ce_patterns *patterns,
                        const char *stored, const char **path, struct ce_error *err);
/* Sets the path of each node of an entry's tree in that way. */
bool ce_patterns_locate_tree(struct ce_arena *arena, const struct ce_patterns *patterns,
                             struct ce_tree *tree, struct ce_error *err);

/* Returns the name that a stored path has in an archive. No member may point outside the folder
 * that it is unpacked in, so the name has no root and no "..", and "~" becomes "home". */
const char *ce_member_name(struct ce_arena *arena, const char *stored);

struct ce_match {
    bool covered;  /* An including pattern covers the path. */
    bool selected; /* It is covered, and no later pattern excludes it. */
    bool leads_on; /* Something below it may be selected. */
};

/* The path is absolute. This also sets `matched` in each pattern that covers the path. Any thread
 * may call it. */
struct ce_match ce_patterns_match(const struct ce_patterns *patterns, const char *path,
                                  bool is_folder);
/* Returns the longest base of an including pattern that holds the path, or NULL. */
const char *ce_patterns_base_of(const struct ce_patterns *patterns, const char *path);
/* Returns the name that a path below one of the bases has on every machine, without a "./". */
const char *ce_patterns_stored_name(struct ce_arena *arena, const struct ce_patterns *patterns,
                                    const char *path);
/* Whether the user spelled this path out, as an including pattern's base or on the way to one. */
bool ce_patterns_spell_out(const struct ce_patterns *patterns, const char *path);
/* Resolves the links in the part of a path that the user spelled out, which are the only links
 * that a walk follows. */
const char *ce_patterns_resolve(struct ce_arena *arena, const struct ce_patterns *patterns,
                                const char *path);
/* Whether a symbolic link at `path` with this target is sure to stay within the patterns' bases. */
bool ce_patterns_hold_link(const struct ce_patterns *patterns, const char *path,
                           const char *target);

/* A glob matches one name. It may have "*", "?", "[a-z]", "[!a]" and backslash escapes, and its
 * wildcards also match a leading dot. */

bool ce_glob_matches(const char *glob, const char *name);
/* Returns the one name that the glob matches, or NULL when it has a wildcard. */
const char *ce_glob_literal(struct ce_arena *arena, const char *glob);
/* Returns the glob that matches this text and nothing else. */
const char *ce_glob_escape(struct ce_arena *arena, const char *text);

#endif
