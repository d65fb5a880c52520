/* An open cache, as the rest of src/cache/ sees it. */
#ifndef CUDAENV_CACHE_REPO_REPO_H
#define CUDAENV_CACHE_REPO_REPO_H

#include "cache/storage/storage.h"
#include "cudaenv/base/lock.h"
#include "cudaenv/base/sha256.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/gc.h"
#include "cudaenv/cache/paths.h"

struct ce_cache {
    const struct ce_context *context;
    struct ce_arena *arena;
    struct ce_storage *storage;
    const char *root;   /* of all that the cache keeps on this machine; the local store itself */
    const char *folder; /* of what this machine keeps about this one storage */
    struct ce_cache *local;   /* the local store behind a remote, while it is in use */
    struct ce_storage *marks; /* `storage`, or this machine's own where that holds none */
    bool remote;
    bool bundled;
    bool read_only;
    uint64_t size_limit;
    struct ce_index *index;
};

const char *ce_cache_path(const struct ce_cache *cache, const char *name);
/* Saves and restores hold the machine's lock shared, and a gc exclusively. A local store that
 * cannot be written to can still be read. */
bool ce_cache_enter(struct ce_cache *cache, bool exclusive, struct ce_lock *lock,
                    struct ce_error *err);
bool ce_cache_check_writable(const struct ce_cache *cache, struct ce_error *err);
/* The threads for work on packs: more for a remote, since some will be waiting for it. */
unsigned ce_cache_workers(const struct ce_cache *cache);

/* The same cache without the local store behind it, for files that are only passing. */
struct ce_cache *ce_cache_view(struct ce_cache *cache, const struct ce_cache_paths *where);

/* Names objects for the storage. */
const char *ce_object_name(struct ce_arena *arena, const char *folder, const char *name);
const char *ce_pack_object(struct ce_arena *arena, const struct ce_digest *pack);
/* Writes an empty object, for what its name says. */
bool ce_cache_mark(struct ce_cache *cache, const char *folder, const char *name,
                   struct ce_error *err);

#endif
