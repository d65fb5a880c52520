/* The base of a save is an earlier entry of the same paths, which has nearly every chunk that the
 * save can share. With it, a fresh machine needs to know nothing else about a remote. These are
 * hints: without them a save only uploads more. */
#ifndef CUDAENV_CACHE_REPO_HINTS_BASES_H
#define CUDAENV_CACHE_REPO_HINTS_BASES_H

#include "cache/format/entry.h"
#include "cache/repo/repo.h"

/* Notes that this machine holds the entry's files, which makes it the likeliest base here. */
void ce_base_remember(struct ce_cache *cache, const struct ce_entry *entry);
/* Gives the keys of the possible bases of an entry whose key and patterns are set, the most
 * promising first. */
bool ce_bases_find(struct ce_cache *cache, const struct ce_entry *entry, struct ce_strings *keys,
                   struct ce_error *err);
/* Tells the remote about a saved entry. It takes the place of the key `superseded`, unless that is
 * NULL, so the remote keeps one key for each line of related saves. */
void ce_bases_publish(struct ce_cache *cache, const struct ce_entry *entry, const char *superseded);
/* Returns whether an object in CE_INDEX is such a list of bases. */
bool ce_is_bases_object(const char *name);

#endif
