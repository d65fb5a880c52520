/* Other users may restore from a store that they cannot write, as from that of a site's home. They
 * get the entries whose files they could have read themselves. storage/access.h has the rule for
 * everything else. Beside a remote, these functions do nothing. */
#ifndef CUDAENV_CACHE_REPO_LOCAL_PUBLIC_H
#define CUDAENV_CACHE_REPO_LOCAL_PUBLIC_H

#include "cache/format/entry.h"
#include "cache/repo/packs.h"

/* Lets everyone read an entry that was just saved, and the packs that this save wrote, if everyone
 * can read its files and inputs where they are. */
void ce_entry_release_if_public(struct ce_cache *cache, const struct ce_entry *entry,
                                const struct ce_packs *fresh);
/* Does the same for the packs that a repack wrote, if everyone can read those that it copied. */
void ce_packs_release_if_public(struct ce_cache *cache, const struct ce_packs *copied,
                                const struct ce_packs *fresh);

#endif
