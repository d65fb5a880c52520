/* The objects of entries: their names, and listing, reading and removing them. */
#ifndef CUDAENV_CACHE_REPO_OBJECTS_H
#define CUDAENV_CACHE_REPO_OBJECTS_H

#include "cache/format/entry.h"
#include "repo.h"

/* A name keeps the start of the key, so that a listing finds keys by
 * prefix.
 *
 * A key may also have an object of version 1. That counts only while the key has no other. */

/* Returns the name of the key's object, without its folder. */
const char *ce_entry_name(struct ce_arena *arena, const char *key);
/* Returns the escaped key, or prefix of a key, with which such a name starts before it is cut. */
const char *ce_entry_full_name(struct ce_arena *arena, const char *key);
/* Returns as much of the key as a name tells. */
const char *ce_entry_key_in_name(struct ce_arena *arena, const char *name);

/* Lists the entries whose keys may start with `prefix`. */
bool ce_entries_list(struct ce_cache *cache, const char *prefix, struct ce_objects *objects,
                     struct ce_error *err);
/* Returns in `used`, for each of the listed objects, the time of its last use. */
bool ce_entries_last_uses(struct ce_cache *cache, const char *prefix,
                          const struct ce_objects *objects, int64_t **used, struct ce_error *err);

/* The functions below read no file list that is stored as chunks, and check no signature.
 * Any thread may call the functions that read. They fail with CE_NOT_FOUND for an absent entry,
 * CE_INTEGRITY for a damaged one, and CE_UNSUPPORTED for one of a later format. */

/* Returns whether a failure is about this one entry, and not about the storage. */
bool ce_entry_is_unreadable(const struct ce_error *err);

/* Compares two ce_entry_info for CE_SORT. */
int ce_entry_compare_newest_first(const void *a, const void *b);

/* Reads the headers of listed objects in parallel, into an array with one item for each. An entry
 * that has gone gets no key, and one that cannot be read gets a `problem`. */
bool ce_entry_read_headers(struct ce_cache *cache, const struct ce_object *objects, size_t count,
                           struct ce_entry_info **infos, struct ce_error *err);
/* Reads an entry as its save wrote it. */
bool ce_entry_read_object(struct ce_cache *cache, struct ce_arena *arena, const char *name,
                          struct ce_entry *entry, struct ce_error *err);
bool ce_entry_read_key(struct ce_cache *cache, struct ce_arena *arena, const char *key,
                       struct ce_entry *entry, struct ce_error *err);
/* Starts the second read of ce_entry_read_key, for a key that is likely to be absent. See
 * ce_ahead_drop. */
void ce_entry_read_v1_ahead(struct ce_cache *cache, const char *key);

/* A repack never rewrites an entry, which would change its time and could undo a save that replaced
 * it. It writes the new locations to an object of this name, in CE_LOCATIONS. */
const char *ce_entry_locations_name(struct ce_arena *arena, const struct ce_entry *entry);
/* Replaces the entry's frames and spans with those that a gc has written, if there are any. */
bool ce_entry_follow_repacks(struct ce_cache *cache, struct ce_arena *arena, struct ce_entry *entry,
                             struct ce_error *err);

/* Describes the upload of an entry that is encoded in `bytes`. */
struct ce_upload ce_entry_upload(struct ce_arena *arena, const struct ce_entry *entry,
                                 const struct ce_buf *bytes);
/* Removes an entry's object, and the record of its last use. */
bool ce_entry_delete(struct ce_cache *cache, const char *name, struct ce_error *err);
/* Removes a key's entry, and sets `removed` if there was one. */
bool ce_entry_remove(struct ce_cache *cache, const char *key, bool *removed, struct ce_error *err);
/* Removes listed entries by their names, with few requests. */
bool ce_entries_remove(struct ce_cache *cache, const struct ce_strings *names,
                       struct ce_error *err);
/* Removes the object of version 1 that a new entry of this key hides, where it can. */
void ce_entry_remove_hidden(struct ce_cache *cache, const char *key);

#endif
