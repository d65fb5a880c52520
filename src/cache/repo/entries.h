/* The entries of a cache, by key. */
#ifndef CUDAENV_CACHE_REPO_ENTRIES_H
#define CUDAENV_CACHE_REPO_ENTRIES_H

#include "cache/format/entry.h"
#include "packs.h"

/* Loads a whole entry for its files to be read. It fails with CE_NOT_FOUND for an absent entry,
 * with CE_INTEGRITY for one that is damaged or that no trusted key has signed, and with
 * CE_UNSUPPORTED for one of a later format. */
bool ce_entry_load(struct ce_cache *cache, struct ce_arena *arena, const char *key,
                   struct ce_entry *entry, struct ce_error *err);
/* The same, but whoever signed the entry. A caller that reads its files asks ce_entry_refusal
 * first. */
bool ce_entry_load_unverified(struct ce_cache *cache, struct ce_arena *arena, const char *key,
                              struct ce_entry *entry, struct ce_error *err);
bool ce_entry_fail_absent(const char *key, struct ce_error *err);
/* Reads the locations and the file list of an entry of which only the object has been read. */
bool ce_entry_complete(struct ce_cache *cache, struct ce_arena *arena, struct ce_entry *entry,
                       struct ce_error *err);
/* Starts to fetch that list from where the entry was saved, so that it overlaps with the look for
 * the locations, which few entries have. See ce_ahead_drop. */
void ce_entry_read_list_ahead(struct ce_cache *cache, struct ce_arena *arena,
                              struct ce_entry *entry);
/* Returns why the trusted keys forbid restoring the entry, or NULL if they do not. */
const char *ce_entry_refusal(const struct ce_cache *cache, const struct ce_entry *entry);
/* Returns whether a gc has repacked the entry since it was loaded. A read that failed with
 * CE_INTEGRITY may then succeed once the entry has been loaded again. */
bool ce_entry_has_moved(struct ce_cache *cache, const struct ce_entry *entry);

/* Fails with CE_INTEGRITY if a pack of the entry is missing or known to be damaged. It reads the
 * frames only of packs that there is a reason to doubt. */
bool ce_entry_check_packs(struct ce_cache *cache, const struct ce_entry *entry,
                          struct ce_error *err);

/* The functions below only save later work, so they do not fail. */

/* Records that the entry is in use, which puts off its eviction. */
void ce_entry_note_use(struct ce_cache *cache, const struct ce_entry *entry);
/* Copies a remote's entry to the local cache, if that has its frames and has no entry of its own
 * under the key. */
void ce_entry_keep_copy(struct ce_cache *cache, const struct ce_entry *entry);

#endif
