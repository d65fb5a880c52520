/* The sources of a build, as far as cudaenv knows them: the files that its key has hashed, and its
 * inputs. */
#ifndef CUDAENV_CACHE_KEY_SOURCES_H
#define CUDAENV_CACHE_KEY_SOURCES_H

#include "cache/format/entry.h"
#include "cache/tree/patterns.h"
#include "cudaenv/cache/key.h"
#include "cudaenv/core/memory.h"

/* The content of a file that was written while a build read it. It equals no other. */
#define CE_UNKNOWN_CONTENT 0

struct ce_source {
    const char *path;            /* absolute */
    uint64_t content;            /* the start of its digest */
    const struct ce_node *input; /* It is NULL for a file that is only hashed. */
    bool hashed;
};

struct ce_sources {
    CE_VECTOR(struct ce_source);
    struct ce_map by_path;
};

/* The key may be NULL. The caller frees the result, as that of the next function. */
struct ce_sources ce_sources_of_run(struct ce_arena *arena, const struct ce_key *key,
                                    const struct ce_tree *inputs);
/* Gives each recorded input, and with `hashed` each hashed file, the path that it has `here`. */
bool ce_sources_of_entry(struct ce_arena *arena, const struct ce_patterns *here,
                         struct ce_entry *entry, bool hashed, struct ce_sources *sources,
                         struct ce_error *err);
/* Makes the sources that have been pushed so far known to ce_sources_find. */
void ce_sources_index(struct ce_sources *sources);
/* Returns NULL when the path is none of them. */
struct ce_source *ce_sources_find(const struct ce_sources *sources, const char *path);
void ce_sources_free(struct ce_sources *sources);

/* Returns the paths of the sources of `then` that are gone from the disk. */
struct ce_strings ce_sources_removed(struct ce_arena *arena, const struct ce_sources *then,
                                     const struct ce_sources *now);

/* Notes in the local index what the key's files held at a restore that a separate save may follow.
 */
void ce_sources_note_restore(struct ce_cache *cache, const struct ce_key *key);
/* Returns the name of a file of the key that was edited after that restore and after every output,
 * so that no build has read it. Otherwise it returns NULL. */
const char *ce_sources_unbuilt_edit(struct ce_cache *cache, const struct ce_key *key,
                                    const struct ce_tree *outputs);

#endif
