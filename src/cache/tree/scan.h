/* Finds the files that a save is about. */
#ifndef CUDAENV_CACHE_TREE_SCAN_H
#define CUDAENV_CACHE_TREE_SCAN_H

#include "cache/format/entry.h"
#include "cudaenv/cache/cache.h"
#include "patterns.h"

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
