/* The inputs of an entry are the sources of its build. Their times decide what make and ninja
 * rebuild, so a restore sets those times by whether the content has changed. */
#ifndef CUDAENV_CACHE_TREE_INPUTS_H
#define CUDAENV_CACHE_TREE_INPUTS_H

#include "cache/format/entry.h"
#include "cudaenv/cache/cache.h"
#include "journal.h"
#include "patterns.h"

/* Finds the files that `texts` select, except for .git and the `outputs`, and gives each one extent
 * with its digest. A link to a file counts as a file with that content. Without texts, the tree is
 * empty. */
bool ce_inputs_record(struct ce_cache *cache, const struct ce_strings *texts,
                      const struct ce_patterns *outputs, struct ce_tree *inputs,
                      struct ce_error *err);

/* The inputs as they are on disk now, and the patterns that selected them. */
struct ce_inputs {
    struct ce_patterns patterns;
    struct ce_tree tree;
};

/* Gives its old time to each of the `current` inputs that is as the entry recorded it, makes every
 * other one newer than the entry's outputs, and counts those in `changed`.
 *
 * `extras` are outputs on disk that the entry lacks. They may have been built from other content of
 * an input that gets its old time back, so they are made older than every such input. */
bool ce_inputs_retime(const struct ce_context *context, struct ce_entry *entry,
                      const struct ce_inputs *current, const struct ce_strings *extras,
                      struct ce_journal *journal, uint64_t *changed, struct ce_error *err);

#endif
