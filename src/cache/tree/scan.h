/* Finds the files and folders that patterns select, on several threads: the outputs of a build, and
 * its inputs. */
#ifndef CUDAENV_CACHE_TREE_SCAN_H
#define CUDAENV_CACHE_TREE_SCAN_H

#include "cache/format/entry.h"
#include "cudaenv/base/context.h"
#include "cudaenv/cache/cache.h"
#include "patterns.h"

/* Restores stage their files in folders whose names start so. No walk enters one. */
#define CE_STAGE_PREFIX ".cudaenv-restore-"

/* All members but the first are optional. */
struct ce_walk {
    const struct ce_patterns *patterns;
    const struct ce_patterns *unless; /* What these select is left out. */
    const struct ce_patterns *within; /* What these neither select nor lead to is left out. */
    const char *avoided;              /* This folder is left out, whatever path leads there. */
    bool keep_root_links; /* Without it, a link that a pattern spells out is followed. */
    bool
        with_folder_links; /* A link to a folder is listed where it may lead to what is selected. */
    bool without_git;      /* Anything named .git is left out. */
    bool join_hard_links;  /* A file's later names become hard links to its first. */
};

/* Each pattern's base becomes a root of the tree, in order, unless another base holds it. Files get
 * their states but no extents. Sockets, pipes and devices are left out with a notice. */
bool ce_walk_patterns(const struct ce_context *context, const struct ce_walk *walk,
                      struct ce_tree *tree, struct ce_error *err);

/* The inputs of an entry are the sources of its build. Their times decide what make and ninja
 * rebuild, so the entry records each one's time and content. */

/* Finds the files that `texts` select, except for .git and the `outputs`, and gives each one extent
 * with its digest. A link to a file counts as a file with that content. Without texts, the tree is
 * empty. */
bool ce_inputs_record(struct ce_cache *cache, const struct ce_strings *texts,
                      const struct ce_patterns *outputs, struct ce_tree *inputs,
                      struct ce_error *err);

/* Returns a digest of the names and the content of the files, without their times. */
struct ce_digest ce_inputs_digest(const struct ce_tree *inputs);

/* Finds the files as a save does. The links of an unpacked archive are never followed. */
bool ce_scan_outputs(struct ce_cache *cache, const struct ce_patterns *patterns, bool unpacked,
                     struct ce_tree *tree, struct ce_error *err);

/* Fills in the entry's patterns and folder, and adds the labels of its location. Unless the entry
 * has them, it also finds its inputs, and its tree but for the extents. It fails when the paths
 * match nothing or hold a moved build folder, and gives a notice for a pattern that matches nothing
 * and for a link that a restore would refuse. */
bool ce_scan_paths(struct ce_cache *cache, const struct ce_cache_paths *where,
                   struct ce_entry *entry, struct ce_error *err);

#endif
