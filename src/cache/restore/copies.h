/* Finds an entry that has a copy of a file on disk, so that a restore loses nothing with the file.
 * It looks in the entries that were last saved from the working directory or restored to it. */
#ifndef CUDAENV_CACHE_RESTORE_COPIES_H
#define CUDAENV_CACHE_RESTORE_COPIES_H

#include "cache/format/tree.h"
#include "cache/tree/patterns.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/os/os.h"

struct ce_copies;

/* Whether an open file of the node's size has its content. Any thread may call it. */
bool ce_file_is_copy(const struct ce_file *file, const struct ce_node *node);

/* No entry is read before a question needs it. */
struct ce_copies *ce_copies_new(struct ce_cache *cache, const struct ce_patterns *paths);
/* Returns the stored key of an entry that can restore the file or the link as it is, or NULL. */
const char *ce_copies_find(struct ce_copies *copies, const char *path);
void ce_copies_free(struct ce_copies *copies);

#endif
