/* Paths as actions/cache takes them. A pattern covers everything below what it matches, and the
 * last one that covers a path decides. */
#ifndef CUDAENV_CACHE_TREE_PATTERNS_H
#define CUDAENV_CACHE_TREE_PATTERNS_H

#include "cudaenv/core/memory.h"

struct ce_pattern {
    const char *text; /* as it is stored: with a portable base, so it means the same elsewhere */
    const char *base; /* the absolute path before the first wildcard */
    const char *stored_base; /* the same, starting with ".", "~" or "/" */
    struct ce_strings globs; /* one for each name after the base */
    bool excludes;
    bool folders_only;
    _Atomic bool matched;
};

struct ce_patterns {
    CE_VECTOR(struct ce_pattern);
    const char *current; /* the working directory */
    const char *user;    /* "~", or NULL */
};

/* Each text is one or more lines. With none, only the folders are set. `folder` stands in for the
 * working directory, unless it is NULL. */
bool ce_patterns_parse(struct ce_arena *arena, const char *folder, const struct ce_strings *texts,
                       struct ce_patterns *patterns, struct ce_error *err);
/* The absolute path that a stored one means here. */
bool ce_patterns_locate(struct ce_arena *arena, const struct ce_patterns *patterns,
                        const char *stored, const char **path, struct ce_error *err);

struct ce_match {
    bool covered;  /* by some pattern that includes */
    bool selected; /* and not excluded after that */
    bool leads_on; /* something below may be selected */
};

/* Also sets `matched` in the patterns that cover the path. Any thread may call it. */
struct ce_match ce_patterns_match(const struct ce_patterns *patterns, const char *path,
                                  bool is_folder);
/* The longest base of an including pattern that holds the path, or NULL. */
const char *ce_patterns_base_of(const struct ce_patterns *patterns, const char *path);
/* Whether the user spelled this path out, as an including pattern's base or on the way to one. */
bool ce_patterns_spell_out(const struct ce_patterns *patterns, const char *path);
/* Whether the symbolic link at `path` points to something that the patterns cover. */
bool ce_patterns_hold_link(const struct ce_patterns *patterns, const char *path,
                           const char *target);

#endif
