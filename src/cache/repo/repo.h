/* An open cache, as the rest of src/cache/ sees it. */
#ifndef CUDAENV_CACHE_REPO_REPO_H
#define CUDAENV_CACHE_REPO_REPO_H

#include "cache/storage/ahead.h"
#include "cudaenv/base/crypto.h"
#include "cudaenv/base/files.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/paths.h"
#include "trust.h"

struct ce_cache {
    const struct ce_context *context;
    struct ce_arena *arena;
    struct ce_storage *storage;
    struct ce_ahead *ahead; /* The reads and listings of `storage` go through it. */
    /* This is the local cache of a read-only home, or NULL. It serves what `storage` lacks. */
    struct ce_storage *fallback;
    struct ce_storage *marks; /* This is `storage`, or a local folder where that holds no marks. */
    const char *root;         /* the folder of the local cache, also when this is a remote */
    const char *folder;       /* where this machine keeps what it knows about this one storage */
    const char *remote_id;    /* tells one remote from another; "" for the local cache */
    struct ce_cache *local;   /* the local cache behind a remote, while it takes copies */
    struct ce_index *index;
    struct ce_trust trust;
    uint64_t size_limit; /* of the local cache */
    bool remote;
    bool read_only;
    _Atomic bool pack_lost;   /* A read has found that a pack is gone. */
    _Atomic bool copy_missed; /* Something could not be copied to the local cache. */
    _Atomic uint64_t copied;  /* the bytes that this process has copied to the local cache */
};

/* Returns the index for notes about this machine's files that hold whichever remote is in use. */
struct ce_index *ce_cache_notes(const struct ce_cache *cache);
/* Returns the path of a file in the local cache. */
const char *ce_cache_path(const struct ce_cache *cache, const char *name);
/* Takes the local cache's lock, which saves and restores share and a gc holds exclusively. Where
 * the disk is read-only or full, the work goes on without it. */
bool ce_cache_enter(struct ce_cache *cache, bool exclusive, struct ce_lock *lock,
                    struct ce_error *err);
/* Tells whether other machines share the storage's marks and hints. */
bool ce_cache_has_remote_index(const struct ce_cache *cache);
bool ce_cache_check_writable(const struct ce_cache *cache, struct ce_error *err);
/* Returns the number of threads for work on packs. A remote gets more, since some will be waiting
 * for the network. */
unsigned ce_cache_workers(const struct ce_cache *cache);
/* Returns the same cache, but without the local cache behind it if `where` asks for that. */
struct ce_cache *ce_cache_view(struct ce_cache *cache, const struct ce_cache_paths *where);

/* The same as the storage's `read`, but also looks in the fallback. */
bool ce_cache_read(struct ce_cache *cache, const char *folder, const char *name, uint64_t offset,
                   uint64_t size, struct ce_buf *bytes, struct ce_error *err);
/* Starts such a read on a remote whose requests are not limited. See ce_ahead_drop. */
void ce_cache_read_ahead(struct ce_cache *cache, const char *folder, const char *name,
                         uint64_t offset, uint64_t size);
/* The same as the storage's `write`, but counts the object towards the local cache's limit. */
bool ce_cache_write(struct ce_cache *cache, const struct ce_upload *upload, struct ce_error *err);
bool ce_cache_list_objects(struct ce_cache *cache, const char *folder, const char *prefix,
                           struct ce_objects *objects, struct ce_error *err);
/* Returns the name by which the storage knows an object. */
const char *ce_object_name(struct ce_arena *arena, const char *folder, const char *name);

/* A running total of the local cache's size, so that a save needs no listing to keep it
 * within its limit. Any process may add to it without a lock. It is an estimate, so nothing here
 * fails. */

/* Returns the room that a file of this size takes on a usual file system. */
uint64_t ce_usage_of_file(uint64_t size);
/* Counts a new file of this size. `root` is the folder of the local cache. */
void ce_usage_add(struct ce_arena *arena, const char *root, uint64_t size);
/* Starts the total afresh from a measurement. */
void ce_usage_set(struct ce_arena *arena, const char *root, uint64_t total);
/* Returns false when the local cache should be measured, because the total is missing or old. */
bool ce_usage_get(struct ce_arena *arena, const char *root, uint64_t *total);

/* The entries that were last saved from the working directory or restored to it. They are a note
 * in the local index. */

/* A look at each of them may cost a request. */
#define CE_RECENT_LIMIT 8

/* Returns their stored keys, the latest first. */
struct ce_strings ce_recent_keys(struct ce_cache *cache);
void ce_recent_note(struct ce_cache *cache, const char *stored_key);

#endif
