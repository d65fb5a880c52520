/* The kinds of placeholders, and the reading of those that stand for files. */
#ifndef CUDAENV_CACHE_KEY_PLACEHOLDERS_H
#define CUDAENV_CACHE_KEY_PLACEHOLDERS_H

#include "cache/tree/patterns.h"
#include "cudaenv/base/context.h"
#include "cudaenv/cache/key_part.h"

enum ce_part_kind {
    CE_PART_TOOL, /* {os}, {arch}, {cuda}, {cc} or {gpu} */
    CE_PART_VARIABLE,
    CE_PART_HASH,
    CE_PART_GIT,
    CE_PART_UNKNOWN,
};

enum ce_part_kind ce_part_kind(const struct ce_key_part *part);
bool ce_parts_have(const struct ce_key_parts *parts, enum ce_part_kind kind);

struct ce_reading {
    const struct ce_context *context;
    struct ce_patterns outputs; /* the cached paths, of which there may be none */
    /* With this set, a file that has not changed since `earlier_at` keeps its earlier digest. */
    const struct ce_key_part *earlier;
    int64_t earlier_at;
};

bool ce_reading_is_output(const struct ce_reading *reading, const char *path);

/* {hash:GLOBS} is what GitHub's hashFiles() gives. This also lists the files in `part`, and after
 * them those behind links to folders, which that value leaves out. */
bool ce_placeholder_hash(const struct ce_reading *reading, const char *globs,
                         struct ce_key_part *part, struct ce_error *err);

/* What git knows about the folder of a {git:DIR}. */

/* {git:FOLDER} is the commit that is checked out there, or the one that is recorded for a submodule
 * which has not been fetched. Where files differ from it, "-" and their digest follow, and `part`
 * lists them. */
bool ce_placeholder_git(const struct ce_reading *reading, const char *folder,
                        struct ce_key_part *part, struct ce_error *err);
/* Returns the absolute paths of the files that git tracks in an absolute folder, and in its
 * submodules. Where git cannot tell, there are none. */
struct ce_strings ce_git_tracked(struct ce_arena *arena, const char *folder);
/* Returns those files for every {git:DIR} of a key. */
struct ce_strings ce_parts_tracked(struct ce_arena *arena, const struct ce_key_parts *parts);

#endif
