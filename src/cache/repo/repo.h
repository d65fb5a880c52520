/* An open cache, as the rest of src/cache/ sees it. */
#ifndef CUDAENV_CACHE_REPO_REPO_H
#define CUDAENV_CACHE_REPO_REPO_H

#include "cache/storage/storage.h"
#include "cudaenv/base/crypto.h"
#include "cudaenv/base/files.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/paths.h"
#include "trust.h"

struct ce_cache {
    const struct ce_context *context;
    struct ce_arena *arena;
    struct ce_storage *storage;
    /* This is the store of a read-only home, or NULL. It serves what `storage` lacks. */
    struct ce_storage *fallback;
    struct ce_storage *marks; /* This is `storage`, or a local folder where that holds no marks. */
    const char *root;         /* the folder of the local store, also when this is a remote */
    const char *folder;       /* where this machine keeps what it knows about this one storage */
    const char *remote_id;    /* tells one remote from another; "" for the local store */
    struct ce_cache *local;   /* the local store behind a remote, while it takes copies */
    struct ce_index *index;
    struct ce_trust trust;
    uint64_t size_limit; /* of the local store */
    bool remote;
    bool bundled; /* The storage keeps each entry with its packs, as GitHub's cache does. */
    bool read_only;
    _Atomic bool pack_lost;   /* A read has found that a pack is gone. */
    _Atomic bool copy_missed; /* Something could not be copied to the local store. */
    _Atomic uint64_t copied;  /* the bytes that this process has copied to the local store */
};

/* Returns the path of a file in the local store. */
const char *ce_cache_path(const struct ce_cache *cache, const char *name);
/* Takes the local store's lock, which saves and restores share and a gc holds exclusively. Where
 * the disk is read-only or full, the work goes on without it. */
bool ce_cache_enter(struct ce_cache *cache, bool exclusive, struct ce_lock *lock,
                    struct ce_error *err);
bool ce_cache_check_writable(const struct ce_cache *cache, struct ce_error *err);
/* Returns the number of threads for work on packs. A remote gets more, since some will be waiting
 * for the network. */
unsigned ce_cache_workers(const struct ce_cache *cache);
/* Returns the same cache, but without the local store behind it if `where` asks for that. */
struct ce_cache *ce_cache_view(struct ce_cache *cache, const struct ce_cache_paths *where);

/* The same as the storage's `read`, but also looks in the fallback. */
bool ce_cache_read(struct ce_cache *cache, const char *folder, const char *name, uint64_t offset,
                   uint64_t size, struct ce_buf *bytes, struct ce_error *err);
/* The same as the storage's `write`, but counts the object towards the local store's limit. */
bool ce_cache_write(struct ce_cache *cache, const struct ce_upload *upload, struct ce_error *err);
bool ce_cache_list_objects(struct ce_cache *cache, const char *folder, const char *prefix,
                           struct ce_objects *objects, struct ce_error *err);
/* Returns the name by which the storage knows an object. */
const char *ce_object_name(struct ce_arena *arena, const char *folder, const char *name);

#endif
