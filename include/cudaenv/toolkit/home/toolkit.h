/* Installed toolkits. Each one's record is a file inside it, so there is no index to go stale.
 *
 * A release has one tree that all projects share. Each lock file that was installed has a tree of
 * its own beside it, so that one project's choice never takes files from another. */
#ifndef CUDAENV_TOOLKIT_HOME_TOOLKIT_H
#define CUDAENV_TOOLKIT_HOME_TOOLKIT_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/catalog/archive.h"

/* Groups of archives, each for one platform. */
struct ce_toolkit_parts {
    CE_VECTOR(struct ce_release_contents);
};

struct ce_toolkit {
    /* These archives make up the components that can run on the toolkit's platform. */
    struct ce_release_contents contents;
    /* These serve only for building: a part for the toolkit's own platform has the libraries of
     * --headers, and a part for any other platform is a --target. */
    struct ce_toolkit_parts additions;

    const char *root;
    const char *home;          /* It holds the record. It is NULL for a copy made by --prefix. */
    const char *math_root;     /* An adopted HPC SDK has its math libraries here; else NULL. */
    const char *host_compiler; /* The user fixed this one. With NULL, one is chosen at each use. */
    bool locked;               /* The tree is a lock file's own. */
    bool without_static;
    bool old_layout; /* An earlier cudaenv made the tree, so it may lack links or share files. */
    uint64_t bytes;
};

/* What a toolkit holds */

/* Returns `contents` and then the additions. The archives are the toolkit's own, not copies. */
struct ce_toolkit_parts ce_toolkit_parts(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Returns copies of the archives of all parts. */
struct ce_archives ce_toolkit_archives(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Returns the addition for this platform, or NULL. */
const struct ce_release_contents *ce_toolkit_addition(const struct ce_toolkit *toolkit,
                                                      const struct ce_platform *platform);
/* Tells whether --target added the headers and libraries of this other platform. */
bool ce_toolkit_has_target(const struct ce_toolkit *toolkit, const struct ce_platform *platform);
/* Tells whether the toolkit has only shared libraries, and no compiler. */
bool ce_toolkit_is_runtime(const struct ce_toolkit *toolkit);
/* Returns a digest of the release and of its set of archives, apart from the `extra` ones. It
 * names a lock file's tree. */
struct ce_digest ce_toolkit_digest(const struct ce_toolkit *toolkit);
bool ce_toolkit_same_archives(const struct ce_toolkit *a, const struct ce_toolkit *b);

/* Finding toolkits, in the user's own home first and then in the shared ones */

/* Returns the place of the tree for one toolkit of a lock file, in the user's own home. */
const char *ce_toolkit_locked_folder(const struct ce_context *context,
                                     const struct ce_toolkit *locked);

struct ce_toolkit_tree {
    const char *folder;
    struct ce_version release;
    bool locked;
};

struct ce_toolkit_trees {
    CE_VECTOR(struct ce_toolkit_tree);
};

/* Lists the trees in one home without reading their records. */
bool ce_toolkit_trees(const struct ce_context *context, const char *home,
                      const struct ce_platform *platform, struct ce_toolkit_trees *trees,
                      struct ce_error *err);
bool ce_toolkit_releases(const struct ce_context *context, const struct ce_platform *platform,
                         struct ce_versions *releases, struct ce_error *err);
/* Finds the newest installed release that matches, or fails with CE_NOT_FOUND. */
bool ce_toolkit_match(const struct ce_context *context, const struct ce_platform *platform,
                      struct ce_version wanted, struct ce_version *release, struct ce_error *err);

/* These two fail with CE_NOT_FOUND when there is no such toolkit, and with CE_INTEGRITY when its
 * record is damaged. The first opens the tree of the release that ce_toolkit_match finds. */
bool ce_toolkit_open(const struct ce_context *context, const struct ce_platform *platform,
                     struct ce_version wanted, struct ce_toolkit *toolkit, struct ce_error *err);
/* Opens the toolkit whose record is in this absolute folder, in a home or made by --prefix. */
bool ce_toolkit_open_at(const struct ce_context *context, const char *folder,
                        struct ce_toolkit *toolkit, struct ce_error *err);

/* Tells whether the toolkit is in a shared home, where it must not be changed. */
bool ce_toolkit_is_shared(const struct ce_context *context, const struct ce_toolkit *toolkit);
/* Fails for an adopted toolkit whose folder has gone. */
bool ce_toolkit_is_there(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                         struct ce_error *err);

/* A tree is published without a flush in a CI job, and on Windows, where only an administrator can
 * flush. Such a tree records the boot's id. After another boot, its files are read once before it
 * is used, since a power cut may have come between. */

/* Fails with CE_INTEGRITY if the toolkit is from before this boot and has lost content. It costs
 * one system call for a toolkit that was flushed or has passed before. */
bool ce_toolkit_check_after_boot(const struct ce_context *context, const struct ce_toolkit *toolkit,
                                 struct ce_error *err);

#endif
