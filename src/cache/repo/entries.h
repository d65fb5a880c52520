/* The entries of a cache, by key. */
#ifndef CUDAENV_CACHE_REPO_ENTRIES_H
#define CUDAENV_CACHE_REPO_ENTRIES_H

#include "cache/format/entry.h"
#include "packs.h"

/* The object's name keeps the start of the key, so that a listing finds keys by prefix. */
const char *ce_entry_name(struct ce_arena *arena, const char *key);
/* CE_NOT_FOUND when there is none. */
bool ce_entry_load_named(struct ce_cache *cache, struct ce_arena *arena, const char *name,
                         struct ce_entry *entry, struct ce_error *err);
/* The same, and appends the object's bytes. */
bool ce_entry_read(struct ce_cache *cache, struct ce_arena *arena, const char *name,
                   struct ce_entry *entry, struct ce_buf *bytes, struct ce_error *err);
bool ce_entry_load(struct ce_cache *cache, struct ce_arena *arena, const char *key,
                   struct ce_entry *entry, struct ce_error *err);
/* `bytes` are the encoded entry. With `only_new`, CE_EXISTS when the key is taken. */
bool ce_entry_write(struct ce_cache *cache, const struct ce_entry_info *info,
                    const struct ce_buf *bytes, bool only_new, struct ce_error *err);
bool ce_entry_delete(struct ce_cache *cache, const char *name, struct ce_error *err);
/* Notes the use for eviction, where the cache can be written to. */
void ce_entry_touch(struct ce_cache *cache, const char *key);

/* Every entry's object, with the time of its last use in place of that of its modification. */
bool ce_entries_by_use(struct ce_cache *cache, struct ce_objects *objects, struct ce_error *err);
/* The newest key that starts with `prefix` and is not in `passed_over`, or NULL. */
bool ce_entries_newest(struct ce_cache *cache, const char *prefix,
                       const struct ce_strings *passed_over, const char **key,
                       struct ce_error *err);

#endif
