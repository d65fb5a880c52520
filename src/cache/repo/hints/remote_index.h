/* The index files of a remote. Each save adds its entry and its packs to the one named "head", and
 * the save that finds that full stores it as a part. A gc writes the parts afresh.
 *
 * Saves take no lock and delete nothing, so two that meet may lose a record. Whoever uses the index
 * therefore checks it against a listing. A storage of bundles and the local store have none. */
#ifndef CUDAENV_CACHE_REPO_HINTS_REMOTE_INDEX_H
#define CUDAENV_CACHE_REPO_HINTS_REMOTE_INDEX_H

#include "cache/format/index_file.h"
#include "cache/repo/repo.h"

struct ce_remote_index {
    struct ce_index_file content;
    struct ce_objects objects; /* all that CE_INDEX holds */
    struct ce_map by_name;     /* from the name of an entry's object to its summary */
};

bool ce_cache_has_remote_index(const struct ce_cache *cache);
/* Reads the head and all parts. The caller frees the index, also after a failure. */
bool ce_remote_index_read(struct ce_cache *cache, struct ce_remote_index *index,
                          struct ce_error *err);
void ce_remote_index_free(struct ce_remote_index *index);
/* Returns the summary of a listed entry, or NULL if the index has none that is up to date. */
const struct ce_entry_summary *ce_remote_index_find(const struct ce_remote_index *index,
                                                    const struct ce_object *object);

/* Reads the head and the newest parts, up to a fixed number of requests and bytes. */
bool ce_remote_index_read_recent(struct ce_cache *cache, struct ce_index_file *content,
                                 struct ce_error *err);
/* Records a saved entry, whose object has `size` bytes, and the packs that its save wrote. */
void ce_remote_index_add(struct ce_cache *cache, const struct ce_entry *entry, uint64_t size,
                         const struct ce_packs *packs);
/* Stores `content` in place of the index that was read as `old`. */
bool ce_remote_index_replace(struct ce_cache *cache, const struct ce_remote_index *old,
                             const struct ce_index_file *content, struct ce_error *err);

#endif
