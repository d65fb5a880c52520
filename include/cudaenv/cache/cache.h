/* The build cache: trees of files, kept under keys. cudaenv-cache(5) gives the formats. */
#ifndef CUDAENV_CACHE_CACHE_H
#define CUDAENV_CACHE_CACHE_H

#include "cudaenv/base/context.h"

#define CE_KEY_LIMIT 512

/* A key has 1 to CE_KEY_LIMIT bytes and no control characters, so it is always one line of output.
 */
bool ce_entry_key_is_valid(const char *key);

/* One store of entries: the local one, or a remote, of which the local one keeps copies. */
struct ce_cache;

/* `remote` is an address, or NULL for the local store. Uses no network yet. Under --offline, a
 * remote that needs the network gives way to the local store. */
bool ce_cache_open(const struct ce_context *context, const char *remote, bool read_only,
                   struct ce_cache **cache, struct ce_error *err);
/* Takes NULL. */
void ce_cache_close(struct ce_cache *cache);
bool ce_cache_is_remote(const struct ce_cache *cache);

struct ce_entry_info {
    const char *key;
    int64_t created; /* nanoseconds since 1970 */
    int64_t used;
    uint64_t files;
    uint64_t bytes;
    uint64_t stored;     /* compressed, with what it shares with other entries */
    const char *problem; /* when it cannot be read; then `key` may be cut short */
};

struct ce_entry_infos {
    CE_VECTOR(struct ce_entry_info);
};

struct ce_lock;
/* Makes the processes of this machine that would build one key take turns. */
bool ce_cache_lock_key(struct ce_cache *cache, const char *key, struct ce_lock *lock,
                       struct ce_error *err);

/* The entries whose keys start with `prefix`, newest first. */
bool ce_cache_list(struct ce_cache *cache, const char *prefix, struct ce_entry_infos *entries,
                   struct ce_error *err);
/* CE_NOT_FOUND when there is none. Its packs stay until a gc. */
bool ce_cache_remove(struct ce_cache *cache, const char *key, struct ce_error *err);

struct ce_entry_file {
    const char *path;
    const char *type; /* folder, file, symlink or hardlink */
    const char *target;
    uint32_t mode;
    uint64_t size;
};

struct ce_entry_details {
    struct ce_entry_info entry;
    struct ce_strings paths;
    size_t inputs;
    struct {
        CE_VECTOR(struct ce_entry_file);
    } files;
};

bool ce_cache_show(struct ce_cache *cache, const char *key, struct ce_entry_details *shown,
                   struct ce_error *err);
/* Checks every byte of one entry, or with NULL of all, and sets each one's `problem`. */
bool ce_cache_verify(struct ce_cache *cache, const char *key, struct ce_entry_infos *entries,
                     struct ce_error *err);
#endif
