/* The inputs of an entry are the sources of its build. Their times decide what make and ninja
 * rebuild, so the entry records each one's time and content. */
#ifndef CUDAENV_CACHE_TREE_INPUTS_H
#define CUDAENV_CACHE_TREE_INPUTS_H

#include "cache/format/entry.h"
#include "cudaenv/cache/cache.h"
#include "patterns.h"

/* Finds the files that `texts` select, except for .git and the `outputs`, and gives each one extent
 * with its digest. A link to a file counts as a file with that content. Without texts, the tree is
 * empty. */
bool ce_inputs_record(struct ce_cache *cache, const struct ce_strings *texts,
                      const struct ce_patterns *outputs, struct ce_tree *inputs,
                      struct ce_error *err);

/* Returns a digest of the names and the content of the files, without their times. */
struct ce_digest ce_inputs_digest(const struct ce_tree *inputs);

#endif
