/* Where a build was made.
 *
 * The files that drive CMake, ninja and make hold the absolute paths of the checkout and of the
 * toolkit. Restored at other paths, such a folder would build the old checkout's sources. So an
 * entry has a label for each of those paths that its build files name. A program that loads its
 * libraries from the checkout, and a link into it, tie the entry to the checkout too. */
#ifndef CUDAENV_CACHE_TREE_LOCATION_H
#define CUDAENV_CACHE_TREE_LOCATION_H

#include "cache/format/entry.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/paths.h"

enum ce_location_kind {
    CE_LOCATION_FOLDER,  /* the working directory */
    CE_LOCATION_TOOLKIT, /* the toolkit that a build uses */
    CE_LOCATION_HOME,    /* cudaenv's home, which holds every toolkit and managed compiler */
    CE_LOCATION_KINDS,
};

/* A path is NULL where it is unknown, or where a build does not depend on it. */
struct ce_location {
    const char *paths[CE_LOCATION_KINDS];
};

/* `folder` is the working directory. */
struct ce_location ce_location_here(const struct ce_context *context,
                                    const struct ce_cache_paths *where, const char *folder);
struct ce_location ce_location_in_labels(const struct ce_attributes *labels);
/* This also knows the working directory of a build folder that 0.1.0 saved with its inputs. */
struct ce_location ce_location_of_entry(const struct ce_entry *entry);
/* An archive does not say where it was built, but a CMake folder in it does. `unpacked` is the
 * folder that holds the tree. */
struct ce_location ce_location_of_archive(struct ce_arena *arena, const struct ce_tree *tree,
                                          const char *unpacked);
/* Returns a phrase such as "it was built in /a, and here that is /b", or NULL when the two agree.
 */
const char *ce_location_difference(struct ce_arena *arena, const struct ce_location *then,
                                   const struct ce_location *now);
/* Whether a path in which the two differ exists here. A build that names it would then use that
 * other checkout or toolkit without a word. */
bool ce_location_is_in_use(struct ce_arena *arena, const struct ce_location *then,
                           const struct ce_location *now);

/* Adds the labels for a tree that is about to be saved. It fails when a build file in the tree
 * still names the other location from which it was restored. */
bool ce_location_record(struct ce_cache *cache, const struct ce_location *here,
                        const struct ce_tree *tree, struct ce_attributes *labels,
                        struct ce_error *err);
/* Notes in the local index that this tree was built at `then` and has been restored at `now`. */
void ce_location_note_move(struct ce_cache *cache, const struct ce_tree *tree,
                           const struct ce_location *then, const struct ce_location *now);

#endif
