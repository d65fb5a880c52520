/* Hints spare requests and uploads on a remote, and may be wrong or absent. */
#ifndef CUDAENV_CACHE_REPO_HINTS_H
#define CUDAENV_CACHE_REPO_HINTS_H

#include "cache/format/index_file.h"
#include "repo.h"

/* The base of a save is an earlier entry of the same paths, which has nearly every chunk that the
 * save can share. With it, a fresh machine needs to know nothing else about a remote. Without
 * one, a save only uploads more. */

/* Notes that this machine holds the entry's files, which makes it the likeliest base here. */
void ce_base_remember(struct ce_cache *cache, const struct ce_entry *entry);
/* Starts the first read of ce_base_load for an entry with these patterns. See ce_ahead_drop. */
void ce_bases_read_ahead(struct ce_cache *cache, const struct ce_strings *patterns);
/* Loads a base for an entry whose key and patterns are set, or gives NULL if there is none. */
bool ce_base_load(struct ce_cache *cache, const struct ce_entry *entry,
                  const struct ce_entry **found, struct ce_error *err);
/* Tells the remote about a saved entry. It takes the place of the key `superseded`, unless that is
 * NULL, so the remote keeps one key for each line of related saves. */
void ce_bases_publish(struct ce_cache *cache, const struct ce_entry *entry, const char *superseded);
/* Returns whether an object in CE_INDEX is such a list of bases. */
bool ce_is_bases_object(const char *name);

/* The index files of a remote. Each save adds its entry and its packs to the one named "head", and
 * the save that finds that full stores it as a part. A gc writes the parts afresh.
 *
 * Saves take no lock and delete nothing, so two that meet may lose a record. Whoever uses the index
 * therefore checks it against a listing. Not every storage has one. */

struct ce_remote_index {
    struct ce_index_file content;
    struct ce_objects objects; /* all that CE_INDEX holds */
    struct ce_map by_name;     /* from an entry's name, without its prefix, to its summary */
};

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
