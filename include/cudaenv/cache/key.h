/* Key templates, and what an entry records of how its key came about. */
#ifndef CUDAENV_CACHE_KEY_H
#define CUDAENV_CACHE_KEY_H

#include "cudaenv/base/context.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/key_part.h"
#include "cudaenv/cache/paths.h"

/* With `match_paths`, a key may have this many bytes. actions/cache takes 512 UTF-16 units. */
#define CE_LONG_KEY_LIMIT 2048

struct ce_key {
    const char *text;
    const char *template;
    struct ce_key_parts parts;
    int64_t expanded_at;
    const char *toolkit; /* The caller sets this to a digest of the components behind {cuda}. */
    const char *paths;   /* ce_key_set_paths sets this. */
};

/* `look_up` gives the value of {cuda}, {cc} or {gpu}, which the cache knows nothing about. */
struct ce_key_facts {
    bool (*look_up)(void *user, const char *name, const char **value, struct ce_error *err);
    void *user;
    const struct ce_cache_paths *where; /* What its paths select is no source. It may be NULL. */
};

/* A placeholder that has no value is an error, and one that cannot see all that it names has a
 * `gap`. A malformed template is CE_USAGE, and so is a key of more than `limit` bytes. */
bool ce_key_expand(const struct ce_context *context, const char *template,
                   const struct ce_key_facts *facts, size_t limit, struct ce_key *key,
                   struct ce_error *err);
/* Whether the template has this placeholder. */
bool ce_key_template_has(const char *template, const char *placeholder);
/* Reads the key's files again, and returns why it no longer describes them, or NULL. A new file in
 * the cached paths is an output, and does not count. */
const char *ce_key_outdated(const struct ce_context *context, const struct ce_key *key,
                            const struct ce_cache_paths *where);

/* Gives the key under which a save of these paths stores its entry. It is `key` itself, unless
 * `match_paths` is set. */
bool ce_key_for_paths(struct ce_arena *arena, const struct ce_cache_paths *where, const char *key,
                      const char **stored, struct ce_error *err);
/* Returns the attributes by which a later run knows its own result. `command` is what built the
 * entry, and may be empty. Only its digest is recorded, since arguments can hold secrets. */
struct ce_attributes ce_key_attributes(struct ce_arena *arena, const struct ce_key *key,
                                       const struct ce_strings *command);

/* Returns the folders that may be the top of the project's own checkouts: the working directory,
 * those above it, and those that hold a file of the key. */
struct ce_strings ce_key_checkouts(struct ce_arena *arena, const struct ce_key *key);

/* Makes the paths a part of what the result of a command must agree with. */
bool ce_key_set_paths(struct ce_arena *arena, const struct ce_cache_paths *where,
                      struct ce_key *key, struct ce_error *err);

#endif
