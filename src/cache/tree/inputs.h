/* The sources of a build, whose times decide what make and ninja rebuild. */
#ifndef CUDAENV_CACHE_TREE_INPUTS_H
#define CUDAENV_CACHE_TREE_INPUTS_H

#include "cache/format/entry.h"
#include "patterns.h"

/* Finds the files that `texts` select, but for .git and the `outputs`, and gives each its digest. A
 * link to a file counts as a file with that content. Without texts, the tree is empty. */
bool ce_inputs_record(struct ce_cache *cache, const struct ce_strings *texts,
                      const struct ce_patterns *outputs, struct ce_tree *inputs,
                      struct ce_error *err);

struct ce_journal;
/* Gives each of the `current` sources that is as the entry recorded it its old time, and makes
 * every other one newer than the entry's outputs. */
/* `strays` are outputs that the entry lacks. They may come from other content of a source that gets
 * its old time back, so they are made older than that. */
bool ce_inputs_retime(struct ce_cache *cache, struct ce_entry *entry, const struct ce_tree *current,
                      const struct ce_strings *strays, struct ce_journal *journal,
                      uint64_t *changed, struct ce_error *err);

#endif
