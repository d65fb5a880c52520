/* With `match_paths`, the paths are part of an entry's identity, as in actions/cache. Such an entry
 * is stored under its key with a scope in front: "paths-", a digest of the patterns, and ".". */
#ifndef CUDAENV_CACHE_KEY_KEY_H
#define CUDAENV_CACHE_KEY_KEY_H

#include "cache/format/entry.h"
#include "cache/tree/patterns.h"
#include "cudaenv/cache/key.h"

#define CE_SCOPE_START "paths-"

/* Every spelling of the same patterns has the same scope. Their order counts only when one of them
 * excludes. */
const char *ce_scope_of(struct ce_arena *arena, const struct ce_patterns *patterns);
/* Whether the entry was saved with the paths that have this scope on this machine. */
bool ce_scope_fits(struct ce_arena *arena, const char *scope, const struct ce_cache_paths *where,
                   const struct ce_entry *entry);

/* A key that would be too long is cut short, and ends in a digest of it all. */
const char *ce_scoped_key(struct ce_arena *arena, const char *scope, const char *key);
/* Returns how every stored key starts whose own key starts with `prefix`. Other keys may start so
 * too, where that is cut short. */
const char *ce_scoped_prefix(struct ce_arena *arena, const char *scope, const char *prefix);
/* Returns what follows the scope of a stored key, or NULL when it has no scope. */
const char *ce_after_scope(const char *stored);

/* The stored key of a variant is this prefix and then so many hex digits. */
#define CE_VARIANT_DIGITS 16
const char *ce_variants_prefix(struct ce_arena *arena, const char *stored);
bool ce_is_variant_of(struct ce_arena *arena, const char *variant, const char *stored);

#endif
