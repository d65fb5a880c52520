/* The names of entries' objects. A name keeps the start of the key, so that a listing finds keys by
 * prefix.
 *
 * Entries of version 1 start with "k-", and cudaenv 0.1 looks at no others. So both versions can
 * use one store, each with a miss for what only the other wrote, and one key may have two objects.
 */
#ifndef CUDAENV_CACHE_REPO_ENTRY_NAMES_H
#define CUDAENV_CACHE_REPO_ENTRY_NAMES_H

#include "cache/repo/repo.h"

/* Returns the name of the key's object, without its folder. */
const char *ce_entry_name(struct ce_arena *arena, const char *key, bool legacy);
/* Returns the escaped key, or prefix of a key, with which such a name starts before it is cut. */
const char *ce_entry_full_name(struct ce_arena *arena, const char *key, bool legacy);
/* Returns as much of the key as a name tells. */
const char *ce_entry_key_in_name(struct ce_arena *arena, const char *name);
bool ce_entry_name_is_legacy(const char *name);

/* Lists the entries of both versions whose keys may start with `prefix`. */
bool ce_entries_list(struct ce_cache *cache, const char *prefix, struct ce_objects *objects,
                     struct ce_error *err);
/* Returns in `used`, for each of the listed objects, the time of its last use. */
bool ce_entries_last_uses(struct ce_cache *cache, const char *prefix,
                          const struct ce_objects *objects, int64_t **used, struct ce_error *err);

#endif
