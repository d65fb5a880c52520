/* Looking after installed toolkits: checking, repairing and removing them. */
#ifndef CUDAENV_TOOLKIT_INSTALL_MAINTENANCE_H
#define CUDAENV_TOOLKIT_INSTALL_MAINTENANCE_H

#include "cudaenv/toolkit/home/toolkit.h"

struct ce_damage {
    const char *path;
    const char *problem;
};

struct ce_damages {
    CE_VECTOR(struct ce_damage);
    size_t files_checked;
};

/* Reads every byte of the toolkit. Damage is a result and not an error, and files that the user
 * added are no damage. An adopted toolkit cannot be checked, which is CE_UNSUPPORTED. */
bool ce_verify(const struct ce_context *context, const struct ce_toolkit *toolkit,
               struct ce_damages *verdict, struct ce_error *err);
/* Assembles the toolkit again, downloading only the archives that are damaged in the store too. It
 * fails for a toolkit in a shared home. */
bool ce_repair(const struct ce_context *context, struct ce_toolkit *toolkit, struct ce_error *err);

/* Removing from the user's own home what cudaenv made and nothing uses. */

struct ce_collected {
    size_t components; /* This counts stored archives and host compilers. */
    size_t downloads;
    size_t locked_trees; /* No lock file chooses these trees any more. */
    uint64_t bytes;
};

/* A dry run counts the same, changes nothing and takes no lock. A record that cannot be read stops
 * the run before anything is removed, since its toolkit may use anything. */
bool ce_collect_garbage(const struct ce_context *context, bool dry_run,
                        struct ce_collected *collected, struct ce_error *err);

/* Counts the toolkits in the user's own home, and the bytes that they take together with the store,
 * the host compilers and the downloads. A file with several names counts once. */
bool ce_home_size(const struct ce_context *context, size_t *toolkits, uint64_t *bytes,
                  struct ce_error *err);

struct ce_removal {
    struct ce_version release;
    bool adopted;        /* Only its record was removed. */
    size_t locked_trees; /* This many trees of lock files went with it. */
};

/* Removes all trees of the one release in the user's own home that matches. Their components stay
 * in the store until a gc, and the user's files in them are saved. */
bool ce_uninstall(const struct ce_context *context, const struct ce_platform *platform,
                  struct ce_version wanted, struct ce_removal *removal, struct ce_error *err);

#endif
